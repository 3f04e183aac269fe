"""Recognising the columns that describe a subject rather than the experiment."""

import re

from saliency_core.data.trackers.rows import GazeRows, factorise
from saliency_core.types import Array

_PERSONAL_HEADER = re.compile(
    r"\b(age|gender|sex|birth\w*|dob|born|e ?mail|phone|address|postcode|zip|ethnic\w*|race"
    r"|nationality|religion|handedness|education|occupation|income|diagnosis|glasses|surname"
    r"|(first|last|full|wearer|respondent|participant|subject) ?name)\b|^name$"
)
_DESIGN_HEADER = re.compile(
    r"\b(task|group|cond|condition|block|list|session|version|variant|instruction|split|order)s?\b"
)


def find_personal_columns(rows: GazeRows) -> list[str]:
    """Return the conditions with a personal header, or with one value per subject.

    The latter rule covers other languages. It exempts the usual names of between-subject factors.
    """
    return [
        name
        for name, values in rows.conditions.items()
        if _PERSONAL_HEADER.search(words := _split_words(name))
        or (not _DESIGN_HEADER.search(words) and _varies_only_by_subject(rows, values))
    ]


def _split_words(header: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header))).lower()


def _varies_only_by_subject(rows: GazeRows, values: Array) -> bool:
    subjects, values = rows.columns["subject"][values != ""], values[values != ""]
    return len(set(values)) > 1 and factorise(subjects, values).max() + 1 == len(set(subjects))
