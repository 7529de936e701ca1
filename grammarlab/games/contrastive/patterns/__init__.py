"""The games of the default model, in which whole rules keep their counts and patterns learn."""
