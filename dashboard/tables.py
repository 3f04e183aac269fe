"""Tables that only the dashboard shows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from saliency_core.evaluation.folder import ResultsDirectory, read_published
from saliency_core.evaluation.results import Result
from saliency_core.evaluation.tables import MEASURED, PUBLISHED, leaderboard

_LATENCY_SUFFIX = ", 640x480 array to density"


def tabulate_image_scores(results: Mapping[str, Result], metric: str) -> pd.DataFrame:
    """Return a row for each image and a column for each result that has the metric."""
    columns = {
        name: pd.Series(result.scores[metric], result.images)
        for name, result in results.items()
        if metric in result.scores
    }
    return pd.DataFrame(columns).rename_axis("image")


def read_latencies(results: ResultsDirectory) -> dict[str, float]:
    """Return the benchmarked seconds for one image, by model name."""
    return {
        row.measure.removesuffix(_LATENCY_SUFFIX): row.value / 1000
        for table in results.timings.values()
        for row in table[table.measure.str.endswith(_LATENCY_SUFFIX)].itertuples()
    }


def tabulate_speed_and_scores(
    results: ResultsDirectory, dataset: str, latencies: Mapping[str, float]
) -> pd.DataFrame:
    """Return the leaderboard rows with `seconds`, from `latencies` by name or from Table 7."""
    seconds = {
        (PUBLISHED, row.model): row.seconds for row in read_published("run_times").itertuples()
    }
    seconds |= {(MEASURED, name): value for name, value in latencies.items()}
    board = leaderboard(results, dataset)
    if "scoring" in board:  # Keep only the largest group of comparable results.
        board = board[board.scoring.isna() | (board.scoring == board.scoring.iloc[0])]
    board["seconds"] = [
        seconds.get(key, np.nan) for key in zip(board.origin, board.model, strict=True)
    ]
    return board.dropna(subset="seconds")
