"""Events on a finite universe, and what weighs them."""
