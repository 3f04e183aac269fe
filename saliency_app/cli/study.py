"""`saliency import`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from saliency_app.cli.console import print_note, print_status, show_progress
from saliency_app.cli.options import (
    Overwrite,
)
from saliency_app.cli.study_options import add_model_options
from saliency_core.data.options import TableOptions
from saliency_core.errors import format_names


@add_model_options(TableOptions)
def import_exports(
    exports: Annotated[
        list[Path], Argument(help="One file, one for each participant, or a directory of them.")
    ],
    stimuli: Annotated[Path, Option(help="The directory with the images that were shown.")],
    output: Annotated[Path, Option("--output", "-o", help="The study's new directory.")],
    stimulus_map: Annotated[
        Path | None, Option(help="A table of stimulus,image: the file for each name or URL.")
    ] = None,
    keep_columns: Annotated[
        list[str] | None, Option(help="Copy these columns about the viewers, such as age.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    from saliency_core.importing import import_study

    summary = import_study(
        exports,
        stimuli,
        output,
        show_progress,
        overwrite=overwrite,
        stimulus_map=stimulus_map,
        keep_columns=keep_columns,
        **options,
    )
    counts = {"fixation": summary.fixations, "viewer": summary.viewers, "picture": summary.images}
    description = "{} of {} on {}".format(
        *(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    )
    print(f"Read {format_names(summary.formats)}: {description}")
    if summary.conditions:
        print_status(f"Columns kept for --where: {format_names(summary.conditions)}")
    for note in summary.notes:
        print_note(note)
    print_status(f"Wrote {output}. Look at it with: saliency gaze {output} -o gaze")
