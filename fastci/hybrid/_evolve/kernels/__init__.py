"""The compiled parts, which know only flat arrays."""
