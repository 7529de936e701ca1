"""Contrastive games: the hearer raises what the speaker's tree uses and lowers what its own do.

The modules here serve any such lesson. The lesson for each model is in a folder of its own.
"""
