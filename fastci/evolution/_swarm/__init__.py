"""Swarms on plain arrays: motion, bounds, leaders and archives."""
