"""The grammar engineer's tools: check, diff, explain, inspect and search."""
