"""The time of `improve` with `fast`, on a landing page of 2 and of 20 megapixels."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import saliency_core
from benchmarks.timing import EXAMPLES, Measurements, measure_command, measure_milliseconds
from saliency_core.base.files import write_file
from saliency_core.base.images import encode_image, get_size, read_image, resize_array
from saliency_core.regions import regions_json


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    model, page = saliency_core.load("fast"), read_image(EXAMPLES / "landing-page.jpg")
    for megapixels, size in ((2, (1790, 1118)), (20, (5656, 3535))):
        scale, pixels = size[0] / get_size(page)[0], resize_array(page, size)
        regions = [
            replace(region.scaled(scale, scale), picture=None)
            for region in saliency_core.read_regions(EXAMPLES / "regions.json")
        ]
        search = partial(saliency_core.improve, model, pixels, regions, "Button")
        (milliseconds,) = measure_milliseconds(search, rounds=1, calls=3)
        yield f"{megapixels} megapixels, Python", milliseconds / 1000, "s"
        image = write_file(temp_directory / "landing-page.png", encode_image(pixels, ".png"))
        region_file = write_file(temp_directory / "regions.json", regions_json(regions))
        options = "--regions", region_file, "--region", "Button", "-o", temp_directory / "out"
        seconds, megabytes = measure_command("improve", image, *options)
        yield f"{megapixels} megapixels, command", seconds, "s"
        yield f"{megapixels} megapixels, command's peak memory", megabytes, "MB"
