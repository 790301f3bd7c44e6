"""Each module here exercises one group of the hybrid methods."""
