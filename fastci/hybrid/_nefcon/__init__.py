"""NEFCON: a Mamdani controller that learns from a fuzzy error."""
