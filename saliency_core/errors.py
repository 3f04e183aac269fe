"""The exception for invalid input, and helpers that build its messages."""

import importlib.util
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_EXTRA_MODULES = {
    "app": ("gradio", "av"),
    "capture": ("playwright",),
    "dashboard": ("streamlit", "plotly", "pandas"),
    "video": ("av",),
    "torch": ("torch", "timm"),
    "train": ("torch", "timm", "accelerate", "onnx", "onnxscript"),
}


class SaliencyError(ValueError):
    """Invalid input, or a missing file or package. The message is one line that names the cause.

    Messages and notes name Python parameters in backticks: `sigma`, `overwrite=True`,
    `units="fractions"` or `screen=(1920, 1080)`. The command line prints each as its option.
    """


def get_first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def translate_errors[E: Exception](
    source: object,
    error_types: type[E] | tuple[type[E], ...] = (),
    describe: Callable[[E], str] = get_first_line,
) -> Iterator[None]:
    """Prefix each `SaliencyError` with `source`, and convert `error_types` with `describe`."""
    try:
        yield
    except SaliencyError as error:
        raise SaliencyError(f"{source}: {error}") from error
    except error_types as error:
        raise SaliencyError(f"{source}: {describe(error)}") from error


def has_extra(extra: str) -> bool:
    return all(importlib.util.find_spec(module) for module in _EXTRA_MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise SaliencyError(
            f'{purpose} needs more packages. In the checkout, run: pip install ".[{extra}]"'
        )


def check_format(version: object, newest_version: int, source: object) -> None:
    """Refuse a newer format. Call it before parsing, since such a format may differ in any key."""
    if isinstance(version, int) and version > newest_version:
        raise SaliencyError(
            f"{source}: Written in format {version} by a newer release. Upgrade to open it."
        )


def format_names(names: Iterable[str], max_count: int = 20) -> str:
    """Join `names` for a message, truncated after `max_count`."""
    names = list(names)
    rest = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + rest
