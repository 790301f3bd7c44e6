"""Each module here exercises one group of the fuzzy methods."""
