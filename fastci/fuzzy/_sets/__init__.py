"""What the modules `sets`, `logic`, `extension` and `words` are made of."""
