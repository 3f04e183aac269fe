"""A qualitative figure for a paper, with a row for each image and a column for each model."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from saliency_core.data import Dataset
from saliency_core.errors import SaliencyError
from saliency_core.evaluation import visualisation
from saliency_core.evaluation.map_directory import MapFolder
from saliency_core.evaluation.measures import MEASURES
from saliency_core.evaluation.results import Result
from saliency_core.evaluation.sources import open_maps
from saliency_core.models.prediction import Model
from saliency_core.types import Array

MAX_FIGURE_IMAGES = 20
_CELL_WIDTH, _CELL_GAP, _LINE_HEIGHT, _FONT_SIZE = 480, 10, 44, 30  # In pixels.


def typical_images(result: Result, metric: str, count: int = 5) -> list[str]:
    """Select images at evenly spaced quantiles of a score, which avoids cherry-picking.

    Args:
        result: The per-image scores.
        metric: The key of `result.scores` to rank by.
        count: The maximum number of images.

    Returns:
        Distinct image names, from the best score to the worst.

    Raises:
        KeyError: If `result` has no scores for `metric`.
    """
    scores = result.scores[metric] * (-1 if MEASURES[metric].higher_is_better else 1)
    order = np.argsort(scores)[: np.isfinite(scores).sum()]
    ranks = ((np.arange(count) + 0.5) / count * len(order)).astype(int)
    return [result.images[index] for index in order[np.unique(ranks)]]


def open_scored_source(result: Result, dataset: Dataset) -> Model | MapFolder:
    """Open the model or maps that produced `result`, and verify their hash."""
    if not (location := visualisation.get_source_location(result)):
        raise SaliencyError("The result was not scored on this machine.")
    source, images = visualisation.open_source(result, location), set(result.images)
    provider = open_maps(source, [sample for sample in dataset if sample.name in images])
    if provider.content_hash != result.provenance.weights_hash:
        raise SaliencyError(f"{location} has changed since it was scored.")
    return source


def draw_figure(
    dataset: Dataset,
    columns: Mapping[str, tuple[Result, Model | MapFolder]],
    images: Sequence[str],
    metric: str,
) -> Array:
    """Draw a row for each image: the stimulus, the ground truth and each source's heat map.

    Args:
        dataset: The data set that was scored.
        columns: For each column title, a result and the source that produced it.
        images: The names of the samples to show.
        metric: The score to print below each heat map.

    Returns:
        An RGB uint8 array of shape (height, width, 3), with columns 490 pixels wide.

    Raises:
        SaliencyError: If an image is not in `dataset`, or a source has no valid map for it.
    """
    rows = [_draw_text_row(["Picture", "People", *columns])]
    for image in images:
        sample = visualisation.get_sample(dataset, image)
        pixels = visualisation.read_thumbnail(sample, _CELL_WIDTH)
        cells, captions = [pixels, visualisation.draw_ground_truth(sample, pixels)], [image, ""]
        for result, source in columns.values():
            cells.append(visualisation.draw_prediction(result, source, sample, pixels))
            scores = dict(zip(result.images, result.scores.get(metric, ()), strict=False))
            score = scores.get(image, np.nan)
            captions.append(f"{MEASURES[metric].label} {score:.2f}" if np.isfinite(score) else "")
        rows += [_join_cells(cells), _draw_text_row(captions, 0.8)]
    return np.vstack(rows)


def _join_cells(cells: Sequence[Array]) -> Array:
    padding = (0, 0), (_CELL_GAP // 2, _CELL_GAP // 2), (0, 0)
    return np.hstack([np.pad(cell, padding, constant_values=255) for cell in cells])


def _draw_text_row(texts: Sequence[str], scale: float = 1) -> Array:
    cells, full_size_font = [], ImageFont.load_default(_FONT_SIZE * scale)
    for text in (" ".join(text.split()) for text in texts):
        fit_scale = min(1, _CELL_WIDTH / (full_size_font.getlength(text) + 10))
        font = ImageFont.load_default(max(_FONT_SIZE * scale * fit_scale, 1))
        cell = Image.new("RGB", (_CELL_WIDTH, _LINE_HEIGHT), "white")
        ImageDraw.Draw(cell).text((_CELL_WIDTH / 2, _LINE_HEIGHT * 0.45), text, "black", font, "mm")
        cells.append(np.asarray(cell))
    return _join_cells(cells)
