"""Evolving fuzzy systems and networks. A candidate is written as a program for the fuzzy machine, and run."""
