"""Contrastive games: the hearer raises what the speaker's tree uses and lowers what its own do."""
