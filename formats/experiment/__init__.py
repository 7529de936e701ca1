"""The cells, tables and plot of an experiment."""
