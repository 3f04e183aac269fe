"""Console messages show the core's parameters as options."""

import pytest

from saliency_app.cli.console import print_note


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set `time_column`.", "Set --time-column."),
        ("Pass `overwrite=True` or `as_given=True`.", "Pass --overwrite or --maps-as-given."),
        ('Pass `units="fractions"`.', "Pass --units fractions."),
        ("Pass `screen=(1920, 1080)`.", "Pass --screen 1920x1080."),
        ('Pass `where=["task=free"]`.', "Pass --where task=free."),
        ("Cannot read `a`.png or b`c`.", "Cannot read `a`.png or b`c`."),
        ("Cannot read a\nb.png.", "Cannot read a\\nb.png."),
    ],
)
def test_note_is_one_line_with_options(capsys, message, expected):
    print_note(message)
    assert capsys.readouterr().err == f"Note: {expected}\n"
