"""Each module here exercises one group of the evolutionary and swarm methods."""
