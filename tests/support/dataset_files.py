"""Helpers for testing the data set readers."""

from tests.support.media import make_disc_image


def write_image(path, size=(64, 48)):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_disc_image((20, 20), size).save(path)


def get_points_by_image(dataset):
    return {sample.name: sample.fixations.xy.tolist() for sample in dataset if sample.fixations}
