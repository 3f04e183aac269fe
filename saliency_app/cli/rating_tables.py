"""The percentiles and text contrast that `saliency predict` prints."""

import json
from typing import Any

from saliency_app.cli.console import print_table
from saliency_core.base.colours import format_contrast_ratio
from saliency_core.comparison import format_percent
from saliency_core.element_percentiles import FORMAT_LABELS


def print_rating(name: str, rating: dict[str, Any], as_json: bool) -> None:
    """Print `rating`, from `DesignRating.as_dict`: its regions, then its failing texts."""
    if as_json:
        print(json.dumps({"file": name, **rating}, default=float), flush=True)
        return
    failing_texts = [text for text in rating["texts"] if not text["contrast_passes"]]
    if rating["regions"] or failing_texts:
        print(
            f"{name if name.isprintable() else ascii(name)}, as a {FORMAT_LABELS[rating['format']]}"
        )
    if rating["regions"]:
        print_table(
            ("Region", "Attention", "Percentile", "Text contrast"),
            (
                (r["name"], format_percent(r["attention"]), _format_rank(r), _format_contrast(r))
                for r in rating["regions"]
            ),
        )
    if failing_texts:
        print_table(
            ("Text below WCAG's minimum", "x, y", "Contrast"),
            (
                (text["text"] or "-", f"{text['x']:.0f}, {text['y']:.0f}", _format_contrast(text))
                for text in failing_texts
            ),
        )


def _format_rank(row: dict[str, Any]) -> str:
    if not row["kind"]:
        return "-"
    return f"{row['percentile'] or 'too few'} ({row['reference_count']} {row['kind']}s)"


def _format_contrast(row: dict[str, Any]) -> str:
    if row["contrast"] is None:
        return "-"
    ratio = format_contrast_ratio(row["contrast"])
    return ratio if row["contrast_passes"] else f"{ratio} < {row['min_contrast']:g}"
