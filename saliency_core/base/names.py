"""Parsing lists of names, and making names unique."""

from collections.abc import Callable, Iterable
from itertools import chain, count


def split_names(values: Iterable[str], is_name: Callable[[str], object] | None = None) -> list[str]:
    """Split comma-separated `values` into stripped, non-empty names.

    A value that `is_name` accepts stays whole, because a file name may contain a comma.
    """
    groups = ([value] if is_name and is_name(value) else value.split(",") for value in values)
    return [name.strip() for group in groups for name in group if name.strip()]


def make_unique(
    name: str, is_taken: Callable[[str], object], template: str = "{name} ({number})"
) -> str:
    """Return `name` or, if it is taken, the first free `template` with a number from 2."""
    numbered = (template.format(name=name, number=number) for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if not is_taken(candidate))
