"""Controllers in their loops."""
