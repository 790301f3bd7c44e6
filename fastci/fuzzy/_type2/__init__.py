"""Sets whose degrees are themselves uncertain, and inference with them."""
