"""Contrastive games, procreation, the learned channel and compaction."""
