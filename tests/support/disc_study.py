"""A synthetic study of ten disc images, with fixations around each disc."""

import json
from functools import cache

import numpy as np
import pytest
from PIL import Image

from saliency_core import SaliencyError
from saliency_core.base.files import write_files
from saliency_core.base.images import encode_image
from saliency_core.data import open_dataset
from saliency_core.data.sample import blur_fixations
from saliency_core.validation import check_study
from tests.support.media import make_disc_image

SIZE = np.array([320, 240])
CENTRES = [(60, 50), (250, 70), (120, 190), (200, 60), (80, 90)]
CENTRES += [(260, 180), (150, 40), (50, 170), (230, 110), (110, 70)]
_RANDOM = np.random.default_rng(0)
GAZE = [
    (f"p{number}", f"v{subject}", xy)
    for number, centre in enumerate(CENTRES)
    for subject in range(4)
    for xy in _RANDOM.normal(centre, 8, (4, 2)).round(1)
]


def format_table(transform=lambda xy: xy, gaze=GAZE):
    rows = (
        "{},{},{:.5f},{:.5f}".format(image, subject, *transform(xy)) for image, subject, xy in gaze
    )
    return "\n".join(["image,subject,x,y", *rows, ""])


def format_table_with_column(name, cells, gaze=GAZE):
    lines = zip(format_table(gaze=gaze).splitlines(), [name, *cells], strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@cache
def _encode_image(centre):
    return encode_image(np.asarray(make_disc_image(centre)), ".png")


def write_study(root, text=None, **config):
    """Write `root`/study with `text` as fixations.csv and `config` added to dataset.json."""
    files = {f"images/p{index}.png": _encode_image(centre) for index, centre in enumerate(CENTRES)}
    files["fixations.csv"] = text or format_table()
    files["dataset.json"] = json.dumps({"sigma": 10} | config)
    write_files({root / "study" / name: content for name, content in files.items()})
    return root / "study"


def write_image_list(study, columns, cells):
    rows = "".join(f"p{number},{cells}\n" for number in range(10))
    (study / "images.csv").write_text(f"image,{columns}\n{rows}")


def write_maps(study, transform, suffix=".png"):
    (study / "maps").mkdir(exist_ok=True)
    for sample in open_dataset(study):
        path, values = study / f"maps/{sample.name}{suffix}", transform(sample.fixations.xy)
        if suffix == ".npy":
            np.save(path, values)
        else:
            Image.fromarray((255 * values / values.max()).astype(np.uint8)).save(path)


def make_density(xy, sigma=10, size=SIZE):
    return blur_fixations(xy, sigma, SIZE, size)


def get_validation_error(directory, **options):
    with pytest.raises(SaliencyError) as error_info:
        check_study(open_dataset(directory, **options))
    return str(error_info.value)


def concatenate_points(dataset):
    return np.concatenate([sample.fixations.xy for sample in dataset])


def assert_has_expected_fixations(dataset, tolerance=0.01):
    np.testing.assert_allclose(concatenate_points(dataset), [xy for *_, xy in GAZE], atol=tolerance)
