"""Console output. Results go to stdout; progress, notes and errors go to stderr."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence

# Parameters whose option is not their name with dashes.
_OPTION_NAMES = {
    "as_given": "maps-as-given",
    "log": "log-density",
    "dataset_paths": "dataset",
}
_PARAMETER = re.compile(r"(?<![^\s(])`([a-z_]+)(?:=([^`]+))?`(?![^\s.,;:)]|\.\w)")


def to_option_name(parameter: str) -> str:
    return "--" + _OPTION_NAMES.get(parameter, parameter).replace("_", "-")


def format_parameters(message: str) -> str:
    """Rewrite the core's `name` and `name=value` as command-line options."""

    def format_option(match: re.Match[str]) -> str:
        option = to_option_name(match[1])
        if match[2] in (None, "True"):
            return option
        value = re.sub(r"\((\d+), (\d+)\)", r"\1x\2", match[2])
        return f"{option} {value.strip('[]\'"')}"

    return _PARAMETER.sub(format_option, message)


def print_status(message: str) -> None:
    """Print one line to stderr, with the core's parameters shown as options."""
    # A file name may contain a line break or terminal control codes.
    escaped = (
        char if char.isprintable() else ascii(char)[1:-1] for char in format_parameters(message)
    )
    print("".join(escaped), file=sys.stderr, flush=True)


def print_note(note: str) -> None:
    print_status(f"Note: {note}")


def print_error(message: str) -> None:
    print_status(f"Error: {message}")


def show_progress[T](steps: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    """Yield `steps`, with a progress bar on a terminal, or else a line per 10% of a long job."""
    if sys.stderr.isatty() and total != 1:
        from rich import progress as rich
        from rich.console import Console

        label = rich.TextColumn("{task.description}", markup=False)
        columns = label, rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn()
        with rich.Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            yield from progress.track(steps, total, description=description)
        return
    for done_count, step in enumerate(steps, start=1):
        yield step
        if total and total >= 100 and done_count * 10 // total > (done_count - 1) * 10 // total:
            print_status(f"{description}: {done_count}/{total}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)
