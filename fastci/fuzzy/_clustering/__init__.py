"""Fuzzy c-means and its relatives."""
