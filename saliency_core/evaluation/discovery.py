"""Discovery of saved results below a directory, and their grouping into comparable sets."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from saliency_core.base.files import get_file_stamp
from saliency_core.errors import SaliencyError
from saliency_core.evaluation.results import Provenance, Result

ResultsByName = dict[str, Result]
_MAX_DEPTH = 4
_SKIPPED_DIRECTORIES = {"__MACOSX", "cache", "images", "maps", "published", "site-packages"}


def find_tables(directory: Path, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    """Yield the CSV files up to `depth` levels below `directory`."""
    try:
        with os.scandir(directory) as entries:
            is_directory = {e.name: e.is_dir() for e in entries if not e.name.startswith(".")}
    except OSError:
        return
    tables = {n for n in is_directory if n.lower().endswith(".csv") and not is_directory[n]}
    if directory.parent.name == "scores":  # So that a summary's missing table is reported.
        tables |= {f"{name[:-5]}.csv" for name in is_directory if name.endswith(".json")}
    yield from (directory / name for name in sorted(tables))
    for name in sorted(filter(is_directory.get, is_directory)) if depth else ():
        # A data set, a run or a results directory may have a name that is otherwise skipped.
        markers = (get_file_stamp(directory / name / marker) for marker in ("scores", "curves.csv"))
        if name not in _SKIPPED_DIRECTORIES or directory.name == "scores" or any(markers):
            yield from find_tables(directory / name, depth - 1)


def is_result(table: Path) -> bool:
    """Return whether `table` appears to be the CSV file of a saved `Result`."""
    has_summary = table.with_suffix(".json").exists()
    is_in_scores = table.parent.parent.name == "scores"
    if has_summary == is_in_scores:
        return has_summary
    try:  # Below scores/, the header also identifies a table whose summary is missing.
        with table.open("rb") as file:
            return bool(re.match(rb'(\xef\xbb\xbf)?"?image"?[,;\t]', file.read(12)))
    except OSError:
        return False


def get_directory_label(path: Path, root: Path) -> str:
    """Return the directory of `path` relative to `root`, or the name of `root` itself."""
    return path.parent.relative_to(root).as_posix() if path.parent != root else root.name


def read_scores(root: Path, tables: Iterable[Path]) -> tuple[dict[str, ResultsByName], list[str]]:
    """Return the results by data set and name, and an error message for each invalid one."""
    scores: dict[str, ResultsByName] = {}
    problems = []
    for path in filter(is_result, tables):
        result = _load_result(path, get_file_stamp(path), get_file_stamp(path.with_suffix(".json")))
        if isinstance(result, Result):
            results, name = scores.setdefault(result.provenance.dataset_label, {}), path.stem
            if name in results:
                name = f"{get_directory_label(path, root)}/{name}"
            results[name] = result
        elif not (path.parent / "images").is_dir():  # A data set's tables can resemble results.
            problems.append(result)
    return scores, problems


@lru_cache(maxsize=4096)
def _load_result(path: Path, *file_stamps: str | None) -> Result | str:
    try:
        return Result.load(path)
    except SaliencyError as error:
        return str(error)


def find_incompatibility(a: Result, b: Result) -> str | None:
    """Return the first difference that makes two results incomparable, or None."""
    first, second = a.provenance, b.provenance
    differences = {
        "conventions": first.convention != second.convention,
        "images": a.images != b.images and set(a.images) != set(b.images),
        "ground truth": first.ground_truth_hash != second.ground_truth_hash,
        # The oldest results have no stimuli_hash.
        "pictures or viewers": len({first.stimuli_hash, second.stimuli_hash} - {None}) > 1,
    }
    return next(filter(differences.get, differences), None)


def group_comparable(results: Mapping[str, Result]) -> dict[str, ResultsByName]:
    """Return the groups that may be ranked, largest first, keyed by their evaluation settings."""
    groups: list[ResultsByName] = []
    for name, result in results.items():
        for group in groups:
            if not any(find_incompatibility(result, other) for other in group.values()):
                group[name] = result
                break
        else:
            groups.append({name: result})
    labelled: dict[str, ResultsByName] = {}
    for number, group in enumerate(sorted(groups, key=len, reverse=True), start=1):
        label = _describe_settings(next(iter(group.values())))
        labelled[f"{label}, other data ({number})" if label in labelled else label] = group
    return labelled


def label_results(results: Mapping[str, Result]) -> dict[str, str]:
    """Return display names, which add the options that tell `fast` from a numbered `fast-2`."""
    labels, siblings = {name: name for name in results}, defaultdict(list)
    for name, result in results.items():
        if re.fullmatch(rf"{re.escape(result.provenance.default_stem)}(-\d+)?", name):
            siblings[result.provenance.default_stem].append(name)
    for names in siblings.values():
        options = {name: _list_options(results[name].provenance) for name in names}
        for name, own in options.items():
            if distinct := [o for o in own if any(o not in other for other in options.values())]:
                labels[name] = f"{name} ({', '.join(distinct)})"
    return labels


def _list_options(provenance: Provenance) -> list[str]:
    """List the options that differ from the defaults, and the weights."""
    options = [f"centre bias {provenance.centre_bias:g}"] * (provenance.centre_bias != 1)
    options += ["log density"] * provenance.log_density + [f"split {provenance.split}"]
    options += [_format_option(*option) for option in provenance.study_options.items()]
    return [*options, f"weights {(provenance.weights_hash or 'none')[:6]}"]


def _format_option(key: str, value: object) -> str:
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return f"{key.replace('_', ' ')} {f'{value:g}' if isinstance(value, float) else value}"


def _describe_settings(result: Result) -> str:
    provenance = result.provenance
    options = provenance.study_options | ({"sigma": provenance.sigma} if provenance.sigma else {})
    settings = (
        _format_option(k, value) for k, value in options.items() if not k.endswith("_column")
    )
    return ", ".join([result.format_count(), f"{provenance.convention} convention", *settings])
