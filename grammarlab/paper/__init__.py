"""GRAEL as De Pauw describes it: its systems, put together from the parts in `games`."""
