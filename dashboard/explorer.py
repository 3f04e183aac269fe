"""The images page: a stimulus with its ground truth and each model's map."""

from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard import widgets as ui
from dashboard.controls import bind_chart_clicks, select_dataset, select_option, select_options
from dashboard.sources import CACHE_TTL_SECONDS, is_slow_source, load_model, retain_models
from dashboard.tables import tabulate_image_scores
from saliency_core import Model, SaliencyError
from saliency_core.base.images import encode_image
from saliency_core.data import Dataset, Sample
from saliency_core.evaluation import HUMAN, Result, visualisation
from saliency_core.evaluation.discovery import find_incompatibility
from saliency_core.evaluation.measures import MEASURES
from saliency_core.evaluation.paper_table import rank_results

_IMAGE_WIDTH = 480
_COLUMN_COUNT = 4
_DEFAULT_MAP_COUNT = 4
_HASH_FUNCTIONS: dict[Any, Any] = {
    Result: lambda result: result.provenance.model_dump_json(),
    Sample: lambda sample: (sample.name, str(sample.image_path), sample.frame),
}

_DATASET_FIELDS = {"dataset", "layout", "split", "study_options", "ground_truth_hash"}


def show_page(context: ui.DashboardContext) -> None:
    columns = st.columns(4)
    dataset = select_dataset(columns[0], context.list_scored_datasets())
    results, labels = context.results.scores[dataset], context.get_labels(dataset)
    model = select_option(
        columns[1].selectbox, "Sort by model", "model", results, "fast", labels.__getitem__
    )
    result = results[model]
    metric = select_option(
        columns[2].selectbox, "Sort by score", "metric", result.scores, None, ui.format_label
    )
    comparable = {
        name: other for name, other in results.items() if not find_incompatibility(result, other)
    }
    scores = tabulate_image_scores(comparable, metric).dropna(subset=model)
    scores = scores.sort_values(model, ascending=MEASURES[metric].higher_is_better, kind="stable")
    item_noun = result.provenance.item_noun.capitalize()
    image = select_option(columns[3].selectbox, f"{item_noun}, worst first", "image", scores.index)

    title = f"{item_noun} from worst to best: click one"
    _show_ranking(scores[model], image, title, metric, context.colours[model])
    if excluded := results.keys() - comparable.keys():
        names = ", ".join(ui.escape_markdown(labels[name]) for name in sorted(excluded))
        st.caption(
            f"Left out, as scored in another way than {ui.escape_markdown(labels[model])}: {names}"
        )
    if result.provenance.item_noun == "images":
        left, right = st.columns(2)
        map_names = [name for name in scores if results[name].provenance.model != HUMAN]
        default = _select_default_maps(model, {name: results[name] for name in map_names}, metric)
        maps = select_options(right, "Maps of", "maps", map_names, default, labels.__getitem__)
        selected = [model, *maps]
        label = ui.format_label(metric)
        captions = {
            name: f"{ui.escape_markdown(labels[name])} {label} {scores.loc[image, name]:.3f}"
            for name in selected
            if name in map_names
        }
        locatable = visualisation.select_locatable_result([result, *comparable.values()])
        if sample := _find_sample(left, locatable, image, context.data_root):
            retain_models([visualisation.get_source_location(results[name]) for name in captions])
            _show_images(sample, results, captions)
    else:
        st.caption("A clip's score is the mean over its frames. `saliency predict` draws its maps.")
    rows = scores.reset_index(allow_duplicates=True)
    ui.show_table(rows, "scores", rows.rename(columns=labels | {"image": item_noun[:-1]}))


def _select_default_maps(model: str, results: dict[str, Result], metric: str) -> list[str]:
    """Return `model` and the best other sources that are cheap to run, since each click does."""
    names = sorted(rank_results(results, metric), key=lambda name: name != model)
    cheap = (name for name in names if name == model or not is_slow_source(results[name]))
    if len(results) > _DEFAULT_MAP_COUNT:  # Prefer maps to a request for their location.
        cheap = (name for name in cheap if visualisation.get_source_location(results[name]))
    return list(islice(cheap, _DEFAULT_MAP_COUNT)) or names[:1]


def _show_ranking(scores: pd.Series, image: str, title: str, metric: str, colour: str) -> None:
    marker = {
        "color": colour,
        "size": [15 if name == image else 6 for name in scores.index],
        "line": {"width": 0},
    }
    points = go.Scatter(
        x=list(range(1, len(scores) + 1)),
        y=scores,
        text=scores.index.map(ui.escape_html),
        customdata=list(scores.index),
        mode="markers",
        marker=marker,
    )
    ui.show_chart(
        go.Figure(points), title, ui.format_label(metric), 240, **bind_chart_clicks("image")
    )


def _find_sample(
    container: Any, result: Result, image: str, data_root: Path | None
) -> Sample | None:
    saved_location = str(visualisation.find_dataset_directory(result, data_root))
    directory = container.text_input(
        "The data set's folder", saved_location, key=f"folder-{result.path}"
    ).strip()
    try:
        dataset, matches_result = _open_dataset(result, Path(directory))
        sample = visualisation.get_sample(dataset, image)
    except SaliencyError as error:
        name = ui.escape_markdown(result.provenance.dataset)
        st.info(
            f"To see the pictures, enter the folder of {name} "
            "above, or start the dashboard with `--data` and the folder that holds it. "
            f"({ui.escape_markdown(error)})"
        )
        return None
    if not matches_result:
        st.caption("The ground truth in this folder is not the same as what was scored.")
    if directory != saved_location:
        visualisation.save_dataset_location(result, Path(directory))
    return sample


@st.cache_resource(
    show_spinner="Opening the data set",
    ttl=CACHE_TTL_SECONDS,
    max_entries=4,
    hash_funcs={Result: lambda result: result.provenance.model_dump_json(include=_DATASET_FIELDS)},
)
def _open_dataset(result: Result, directory: Path) -> tuple[Dataset, bool]:
    dataset = visualisation.open_scored_dataset(result, directory)
    return dataset, visualisation.has_scored_ground_truth(result, dataset)


def _show_images(sample: Sample, results: dict[str, Result], captions: dict[str, str]) -> None:
    pixels = visualisation.read_thumbnail(sample, _IMAGE_WIDTH)
    row_starts = range(0, len(captions) + 2, _COLUMN_COUNT)
    cells = (cell for _ in row_starts for cell in st.columns(_COLUMN_COUNT))
    next(cells).image(pixels, "Stimulus", width="stretch")
    next(cells).image(visualisation.draw_ground_truth(sample, pixels), "People", width="stretch")
    for (name, caption), cell in zip(captions.items(), cells, strict=False):
        _show_map(cell, name, results[name], sample, caption)


def _show_map(cell: Any, name: str, result: Result, sample: Sample, caption: str) -> None:
    """Show a heat map, and a location field unless the scored source was found unchanged."""
    key, matches_result = f"source-{result.path}", False
    saved_location = visualisation.get_source_location(result)
    try:
        if source := st.session_state.get(key, saved_location).strip():
            heatmap, matches_result = _render_heatmap(result, source, sample)
            caption += "" if matches_result else " (scored with other weights)"
            cell.image(heatmap, caption, width="stretch")
            if source != saved_location:
                visualisation.save_source_location(result, source)
    except SaliencyError as error:
        cell.warning(ui.escape_markdown(error))
    if key in st.session_state or not matches_result:
        cell.text_input(
            f"Model or maps folder of {ui.escape_markdown(name)}", saved_location, key=key
        )


@st.cache_data(
    show_spinner=False, max_entries=200, ttl=CACHE_TTL_SECONDS, hash_funcs=_HASH_FUNCTIONS
)
def _render_heatmap(result: Result, location: str, sample: Sample) -> tuple[bytes, bool]:
    """Return a JPEG heat map, and whether the source has the weights that were scored."""
    source = visualisation.open_source(result, location, load_model)
    heatmap = visualisation.draw_prediction(
        result, source, sample, visualisation.read_thumbnail(sample, _IMAGE_WIDTH)
    )
    has_other_weights = (
        isinstance(source, Model)
        and source.compute_weights_hash() != result.provenance.weights_hash
    )
    return encode_image(heatmap, ".jpg"), not has_other_weights
