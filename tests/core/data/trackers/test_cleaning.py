import pytest

from saliency_core.data import open_dataset
from saliency_core.validation import check_study
from tests.support.disc_study import (
    GAZE,
    SIZE,
    assert_has_expected_fixations,
    format_table,
    format_table_with_column,
    write_study,
)


def format_tobii_table():
    header = "Recording timestamp,Participant name,Presented Media name,Eye movement type"
    lines = [f"{header},Eye movement type index,Fixation point X,Fixation point Y"]
    lines += ["0,v0,,Fixation,0,160,120", "17,v0,instructions.png,Fixation,0,150,110"]
    for index, (image, subject, (x, y)) in enumerate(GAZE, start=1):
        lines += [f"{300 * index},{subject},{image}.png,Fixation,{index},{x},{y}"] * (1 + index % 7)
    return "\n".join(lines)


def format_gazepoint_table():
    rows = [(image, *xy / SIZE, subject) for image, subject, xy in GAZE] + [("p9", 0.5, 1.62, "v3")]
    lines = [
        f"{image}.png,{x},{y},{index},1,{subject},"
        for index, (image, x, y, subject) in enumerate(rows)
    ]
    return "\n".join(["MEDIA_NAME,FPOGX,FPOGY,FPOGID,FPOGV,USER,", *lines])


def format_table_with_sentinel(x, y):
    return format_table() + "".join(f"p{number},v3,{x},{y}\n" for number in range(10))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (format_tobii_table(), "2 rows of fixations.csv match no image ('', 'instructions"),
        (format_tobii_table(), "483 rows of fixations.csv repeat a fixation"),
        (format_gazepoint_table(), "1 of 161 fixations lie outside"),
        (
            format_table(gaze=[row for row in GAZE for _ in range(3)]),
            "320 rows of fixations.csv repeat",
        ),
        (format_table_with_sentinel(0, 0), "10 rows of fixations.csv are at (0, 0)"),
        (format_table() + "p0,v3,0,0\n", "1 rows of fixations.csv are at (0, 0)"),
        (
            format_table_with_column(
                "event", ["Fixation"] * 160 + ["saccade"], [*GAZE, ("p0", "v0", (9, 9))]
            ),
            "1 rows of fixations.csv are not fixations, by the column 'event'",
        ),
        (format_table_with_sentinel(0, 239), "10 rows of fixations.csv are at (0, 239)"),
        (format_table_with_sentinel(-1280, -1024), "a sentinel for tracking loss"),
        (format_table().replace("p9,v3", "p9,V3"), "'v3' and 'V3' were merged"),
    ],
    ids=range(10),
)
def test_non_fixation_rows_are_dropped_and_counted(tmp_path, text, note):
    dataset = open_dataset(write_study(tmp_path, text))
    assert_has_expected_fixations(dataset)
    assert note in " ".join(check_study(dataset))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (format_table_with_sentinel(160, 120), "10 viewings have a fixation at exactly (160, 120)"),
        (format_table(gaze=GAZE * 2), "160 of 320 fixations repeat a position"),
        (format_table_with_column("Valid", [1, 1, 1, 0] * 40), '`where=["Valid=VALUE"]`'),
        (format_gazepoint_table(), "assumed to fill the tracked screen"),
    ],
    ids=range(4),
)
def test_ambiguous_rows_are_kept_with_warning(tmp_path, text, note):
    assert note in " ".join(check_study(open_dataset(write_study(tmp_path, text))))
