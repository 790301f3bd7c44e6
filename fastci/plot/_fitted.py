"""Text that shrinks with its axes. This module imports matplotlib, so import it only when drawing."""

from typing import Any

import numpy as np
from matplotlib.text import Text


class FittedText(Text):
    """Text whose font is at most `em` large in the units of x and of y, and at most its first size."""

    def __init__(self, x: float, y: float, text: str, em: tuple[float, float], **style: Any) -> None:
        super().__init__(x, y, text, in_layout=False, **style)
        self._em, self._largest = em, self.get_fontsize()

    def draw(self, renderer: Any) -> None:
        """Take the size now, since a layout engine moves the axes until they are drawn."""
        pixels = np.abs(np.diff(self.get_transform().transform([(0, 0), self._em]), axis=0)).min()
        if (points := pixels / renderer.points_to_pixels(1)) >= 1:  # Fonts get no smaller.
            self.set_fontsize(min(points, self._largest))
            super().draw(renderer)
