import numpy as np

from dashboard.colours import MODEL_COLOURS, assign_colours


def test_colours_are_distinct_and_contrast_with_both_themes():
    colours = assign_colours([*MODEL_COLOURS, "runs/fast", *map(str, range(30))])
    assert len(set(colours.values())) == len(colours)
    for colour in colours.values():
        channels = np.array(list(bytes.fromhex(colour[1:]))) / 255
        luminance = ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
        assert min(1.05 / (luminance + 0.05), (luminance + 0.05) / 0.06) > 2.95, colour
