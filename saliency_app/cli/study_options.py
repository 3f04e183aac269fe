"""Options generated from the settings of a study. They import every data set's reader."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from saliency_core.base.settings import Settings
from saliency_core.data.coordinates import COORDINATE_SYSTEM_KEYS
from saliency_core.data.options import FixationFilters, StudyOptions

Command = Callable[..., None]


def add_model_options(model: type[Settings]) -> Callable[[Command], Command]:
    """Return a decorator that adds an option per field of `model`, passed as `**` keywords."""
    return partial(_add_options, model)


def _add_options(model: type[Settings], command: Command) -> Command:
    signature = inspect.signature(command)
    *declared, _ = signature.parameters.values()
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                field.annotation,
                Option(help=field.description, rich_help_panel=_get_help_panel(name)),
            ],
        )
        for name, field in model.model_fields.items()
    ]
    command.__signature__ = signature.replace(parameters=[*declared, *added])  # type: ignore[attr-defined]
    return command


def _get_help_panel(option: str) -> str:
    if option in ("where", *FixationFilters.model_fields):
        return "Filters"
    return "What x and y mean" if option in COORDINATE_SYSTEM_KEYS else "Your own study"


add_study_options = add_model_options(StudyOptions)
