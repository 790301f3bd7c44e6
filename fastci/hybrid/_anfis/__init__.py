"""ANFIS: a Takagi-Sugeno system that is fitted to data."""
