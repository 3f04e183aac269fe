"""The subprocess that rasterises a PDF page or an SVG for `documents`.

It runs as the top-level package `renderer` and imports nothing else of `saliency_core`, so that
it starts quickly.
"""


class UnsupportedFeatureError(Exception):
    """A browser would render the feature that the message names, and resvg cannot."""
