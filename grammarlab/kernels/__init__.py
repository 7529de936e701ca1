"""Compiled loops. They see arrays and nothing else."""
