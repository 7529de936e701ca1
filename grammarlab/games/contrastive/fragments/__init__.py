"""The contrastive lesson for grammars of fragments, and for plain ones."""
