"""Comparable results as a table for a paper, in CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from saliency_core.base.files import csv_text
from saliency_core.evaluation.comparisons import estimate_paired_difference, group_results
from saliency_core.evaluation.discovery import label_results
from saliency_core.evaluation.intervals import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    adjust_p_values,
    blank_undefined,
    format_p_value,
    get_interval_caveat,
)
from saliency_core.evaluation.measures import MEASURES, format_heading
from saliency_core.evaluation.results import Result
from saliency_core.evaluation.sources import HUMAN

_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After a line break, LaTeX would parse these as its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
}


class _Subtable(NamedTuple):
    caption: str
    rows: Mapping[str, Mapping[str, Estimate]]  # By name, then metric.
    is_bold: Callable[[str, Estimate], bool]
    number_format: str


class _Cell(NamedTuple):
    mean: str = ""
    interval: str = ""
    p_value: str = ""


def rank_results(results: Mapping[str, Result], metric: str) -> list[str]:
    """Return the names sorted from the best mean to the worst, with the human ceiling last."""
    sign = -1 if MEASURES[metric].higher_is_better else 1

    def get_sort_key(name: str) -> tuple[bool, float]:
        mean = results[name].mean.get(metric)
        return results[name].provenance.model == HUMAN, np.inf if mean is None else sign * mean

    return sorted(results, key=get_sort_key)


@dataclass(frozen=True)
class PaperTable:
    """Mean scores and paired differences, with 95% bootstrap intervals.

    Each difference has a paired t-test, with Holm's correction for all differences in the table.

    Args:
        title: The start of each caption.
        results: Results on the same images and ground truth, by row label, in display order.
        metrics: The columns, such as ["nss", "cc"].
        against: The key in `results` that is subtracted from the others, image by image.
        by: A column of images.csv. If given, each of its values gets its own tables.
    """

    title: str
    results: Mapping[str, Result]
    metrics: Sequence[str]
    against: str
    by: str | None = None

    @cached_property
    def means(self) -> dict[str, dict[str, Estimate]]:
        """The mean scores, by row label and metric."""
        return {
            name: {m: r.get_estimate(m) for m in self.metrics if m in r.scores}
            for name, r in self.results.items()
        }

    @cached_property
    def differences(self) -> dict[str, dict[str, Estimate]]:
        """The paired differences from `against`, by row label and metric."""
        reference = self.results[self.against]
        return {
            name: {
                metric: difference
                for metric in self.metrics
                if (difference := estimate_paired_difference(result, reference, metric))
            }
            for name, result in self.results.items()
            if name != self.against
        }

    @cached_property
    def _sections(self) -> dict[str, PaperTable]:
        """A table for each value of `by`; without `by`, only this table, under the key ""."""
        if self.by is None:
            return {"": self}
        return {
            value: PaperTable(
                f"{self.title}; {self.by} {value}, {group[self.against].format_count()}",
                group,
                self.metrics,
                self.against,
            )
            for value, group in group_results(self.results, self.by).items()
        }

    @cached_property
    def _adjusted_p_values(self) -> dict[tuple[str, str, str], float]:
        """The corrected p-values, by section, row label and metric."""
        return adjust_p_values(
            {
                (value, name, metric): difference.p_value
                for value, section in self._sections.items()
                for name, row in section.differences.items()
                for metric, difference in row.items()
            }
        )

    def as_csv(self) -> str:
        """Return CSV text with a row for each model and metric, and for each value of `by`."""
        rows = (
            ({"group": value} if self.by else {}) | row
            for value in self._sections
            for row in self._iter_csv_rows(value)
        )
        return csv_text(map(blank_undefined, rows))

    def _iter_csv_rows(self, value: str) -> Iterator[dict[str, object]]:
        section = self._sections[value]
        for name, means in section.means.items():
            for metric, (mean, low, high, _) in means.items():
                count = int(np.isfinite(section.results[name].scores[metric]).sum())
                row: dict[str, object] = {"model": name, "metric": metric, "images": count}
                row |= {"mean": mean, "low": low, "high": high}
                if paired := section.differences.get(name, {}).get(metric):
                    keys = "difference", "difference_low", "difference_high", "p_value"
                    row |= {"against": self.against, **dict(zip(keys, paired, strict=True))}
                    row["p_holm"] = self._adjusted_p_values[value, name, metric]
                yield row

    def as_markdown(self) -> str:
        """Return two Markdown tables: the means and the paired differences."""
        lines, labels = [], label_results(self.results)
        for subtable in self._iter_subtables():
            rows = [
                ["Model", *map(format_heading, self.metrics)],
                [":--", *["--:"] * len(self.metrics)],
            ]
            for name in subtable.rows:
                cells = (
                    " ".join(filter(None, cell))
                    for cell in self._format_cells(subtable, name, "**{}**")
                )
                rows.append([_escape_markdown(labels[name]), *cells])
            lines += [
                _escape_markdown(subtable.caption),
                "",
                *(f"| {' | '.join(row)} |" for row in rows),
                "",
            ]
        return "\n".join(lines)

    def as_latex(self) -> str:
        """Return the same two tables in LaTeX. They require booktabs and graphicx."""
        lines = [r"% Needs \usepackage{booktabs,graphicx}"]
        labels = label_results(self.results)
        for subtable in self._iter_subtables():
            lines += [
                r"\begin{table*}",
                r"\centering",
                rf"\caption{{{_escape_latex(subtable.caption)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{l{'c' * len(self.metrics)}}}",
                r"\toprule",
                " & ".join(["Model", *(_escape_latex(format_heading(m)) for m in self.metrics)])
                + r" \\",
                r"\midrule",
            ]
            for name in subtable.rows:
                means, *details = zip(
                    *self._format_cells(subtable, name, r"\mathbf{{{}}}"), strict=True
                )
                rows = [[_escape_latex(labels[name]), *(m and f"${m}$" for m in means)]]
                rows += [
                    ["", *(cell and rf"{{\scriptsize ${cell}$}}" for cell in cells)]
                    for cells in details
                    if any(cells)
                ]
                lines += [" & ".join(row) + r" \\[-2pt]" for row in rows[:-1]]
                lines.append(" & ".join(rows[-1]) + r" \\[2pt]")
            lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
        return "\n".join(lines)

    def _iter_subtables(self) -> Iterator[_Subtable]:
        test_count = int(np.isfinite(list(self._adjusted_p_values.values())).sum())
        test_caption = (
            " p is from a paired t-test, with Holm's correction for "
            f"{test_count} comparison{'s' * (test_count != 1)}. In bold where p is below "
            f"{SIGNIFICANCE_LEVEL:g}."
        )
        for value, section in self._sections.items():
            caveat = get_interval_caveat(len(section.results[self.against].images))
            yield _Subtable(
                f"{section.title}. Means, with 95% bootstrap intervals.{caveat} The best model is "
                "in bold.",
                section.means,
                section._is_best,
                ".3f",
            )
            if section.differences:
                yield _Subtable(
                    f"{section.title}. Each row minus {self.against}, with paired 95% bootstrap "
                    f"intervals.{caveat}{test_caption if test_count else ''}",
                    {
                        name: {
                            metric: estimate._replace(
                                p_value=self._adjusted_p_values[value, name, metric]
                            )
                            for metric, estimate in row.items()
                        }
                        for name, row in section.differences.items()
                    },
                    lambda metric, estimate: estimate.p_value < SIGNIFICANCE_LEVEL,
                    "+.3f",
                )

    def _is_best(self, metric: str, estimate: Estimate) -> bool:
        models = [n for n, result in self.results.items() if result.provenance.model != HUMAN]
        means = [self.means[name][metric].mean for name in models if metric in self.means[name]]
        best = max if MEASURES[metric].higher_is_better else min
        return len(means) > 1 and estimate.mean == best(means)

    def _format_cells(self, subtable: _Subtable, name: str, bold_template: str) -> Iterator[_Cell]:
        for metric in self.metrics:
            if estimate := subtable.rows[name].get(metric):
                mean, low, high = (format(value, subtable.number_format) for value in estimate[:3])
                yield _Cell(
                    bold_template.format(mean) if subtable.is_bold(metric, estimate) else mean,
                    f"[{low}, {high}]" if estimate.has_interval else "",
                    "" if np.isnan(estimate.p_value) else format_p_value(estimate.p_value),
                )
            else:
                yield _Cell()


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", " ".join(text.split()))


def _escape_latex(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(character, character) for character in " ".join(text.split()))
