"""Reading what is on matplotlib's axes, after drawing them."""

import functools
import itertools

import numpy as np


def drawn(axes):
    """Draw the figure, which is when text is parsed and laid out, and return the axes."""
    np.ravel(axes)[0].figure.draw_without_rendering()
    return axes


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


def texts_of(artists):
    return [text.get_text() for text in artists]


def image_of(ax):
    return np.ma.filled(ax.images[0].get_array().astype(float), np.nan)


def band_of(ax, place=0):
    """Return the lower and the upper edge of a filled band, by rising x."""
    x, y = ax.collections[place].get_paths()[0].vertices.T
    return np.array([(y[x == each].min(), y[x == each].max()) for each in np.unique(x)]).T


def overlaps(artists):
    """Return the pairs of drawn artists whose boxes overlap."""
    boxes = [(each, each.get_window_extent().padded(-0.5)) for each in artists]
    return [(a, b) for (a, one), (b, other) in itertools.combinations(boxes, 2) if one.overlaps(other)]


def reading(picture):
    """Return a function like `picture` that draws it, closes it, and returns its numbers and texts."""

    @functools.wraps(picture)
    def read(*args, **keywords):
        from matplotlib import pyplot

        pyplot.switch_backend("agg")
        try:
            axes = np.ravel(picture(*args, **keywords))
            axes[0].figure.set_layout_engine("none")  # Which would take most of the time.
            return [
                [
                    *(line.get_xydata() for line in ax.lines),
                    *(image_of(ax) for _ in ax.images),
                    *(
                        np.ma.filled(each.get_array() * 1.0, np.nan)
                        for each in ax.collections
                        if each.get_array() is not None
                    ),
                    texts_of(ax.texts),
                ]
                for ax in drawn(axes)
            ]
        finally:
            pyplot.close("all")

    return read
