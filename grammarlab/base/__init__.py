"""What all layers use, and which knows nothing of grammars."""
