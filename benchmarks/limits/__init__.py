"""How near the hot loops come to what the processor can do."""
