"""Sets whose degrees are more than numbers: elements of a lattice, intervals, pairs, or fuzzy sets."""

from fastci.fuzzy._type2.general import Type2
from fastci.fuzzy._type2.intervals import IntervalValued, Intuitionistic
from fastci.fuzzy._type2.lattice import Lattice

__all__ = ["IntervalValued", "Intuitionistic", "Lattice", "Type2"]
