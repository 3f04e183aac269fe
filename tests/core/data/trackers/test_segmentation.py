"""Trials from messages. A script is "TIME EVENT; ...", in which F is a fixation of 200 ms."""

import pytest

from saliency_core import SaliencyError
from tests.support.gaze_files import get_timeline, read_content


def format_asc(script):
    lines = []
    for entry in script.split("; "):
        time, event = entry.split(" ", 1)
        if event == "F":
            lines.append(f"EFIX R {time} {int(time) + 199} 200 {len(lines) + 1}.0 9.0 900")
        elif event in ("START", "END"):
            lines.append(f"{event}\t{time}\tRIGHT\tEVENTS")
        else:
            lines.append(f"MSG\t{time} {event}")
    return "\n".join(lines)


def repeat_trial(script):
    """Return `script` for cat and, 10 s later, for dog."""
    entries = [entry.split(" ", 1) for entry in script.split("; ")]
    return "; ".join(
        f"{int(time) + delay} {event.replace('NAME', name)}"
        for delay, name in ((0, "cat"), (10_000, "dog"))
        for time, event in entries
    )


# In each script, only the fixation at 1100 is on the image, which appears at 1000.
SCRIPTS = {
    "prefixed markers": "0 lab7 TRIALID 1 NAME.png; 10 START; 100 F; 1000 DISPLAY ON; 1100 F; "
    "1500 TRIAL OK; 1600 F; 2000 END",
    "image loaded before recording": "0 TRIALID 1; 5 !V IMGLOAD FILL NAME.png; 10 START; 100 F; "
    "992 -8 SYNCTIME; 1100 F; 1500 blank_screen; 1600 F; 2000 END",
    "clear at onset": "0 TRIALID 1; 10 START; 100 F; 1000 image_onset; 1001 !V CLEAR 0 0 0; "
    "1002 !V IMGLOAD FILL NAME.png; 1100 F; 1500 !V CLEAR 0 0 0; 1600 F; 2000 END",
    "cross and mask": "0 TRIALID 1; 10 START; 20 SYNCTIME; 20 !V IMGLOAD FILL cross.png; 100 F; "
    "1000 !V IMGLOAD FILL NAME.png; 1100 F; 1500 !V IMGLOAD FILL mask.png; 1600 F; 2000 END",
    "name before recording": "0 var picture NAME.png; 10 START; 100 F; 1000 SYNCTIME; 1100 F; "
    "2000 END",
    "name logged at end": "1000 START; 1100 F; 1900 picture NAME.png; 2000 END",
    "named onset and offset": "10 START; 100 F; 1000 onset_NAME.png; 1100 F; "
    "1500 offset_NAME.png; 1600 F; 2000 END",
    "no START or END": "100 F; 1000 stim_on; 1100 F; 1500 stim_off; 1550 var p NAME.png; 1600 F",
    "drift check recording": "0 TRIALID 1; 10 START; 100 F; 500 END; 900 START; 1000 SYNCTIME; "
    "1100 F; 2000 END; 2010 !V TRIAL_VAR p NAME.png",
    "variable lists": "0 TRIALID 1; 1 TRIAL_VAR_LABELS p n; 1000 START; 1100 F; 2000 END; "
    "2010 !V TRIAL_VAR_DATA NAME.png 4",
}
PHASES = (
    "10 START; 12 start_trial; 20 phase dot; 100 F; 1000 phase look; 1100 F; 1500 phase rate; "
    "1600 F; 1900 var p NAME.png; 2000 END; 2001 stop_trial"
)
EXPECTED = [("cat", 100), ("dog", 100)]


@pytest.mark.parametrize("name", SCRIPTS)
def test_usual_markers_bound_each_trial(tmp_path, name):
    rows = read_content(tmp_path / "a.asc", format_asc(repeat_trial(SCRIPTS[name])))
    assert get_timeline(rows) == EXPECTED


@pytest.mark.parametrize(
    ("script", "options"),
    [
        (PHASES, {"onset_message": "phase look"}),
        (
            "10 START; 20 SYNCTIME; 100 F; 1000 go 7 now; 1100 F; 1500 halt; 1600 F; 2000 END; "
            "2010 var p NAME.png",
            {"onset_message": "go * now", "offset_message": "halt"},
        ),
    ],
)
def test_declared_messages_bound_each_trial(tmp_path, script, options):
    rows = read_content(tmp_path / "a.asc", format_asc(repeat_trial(script)), **options)
    assert get_timeline(rows) == EXPECTED


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (PHASES, "phases 'phase dot', 'phase look'"),
        ("0 START; 9 SYNCTIME; 900 image_onset; 950 F; 2000 var p NAME.png", "2 messages may mark"),
        ("0 TRIALID 1 NAME.png; 60 START; 100 F; 500 END; 900 START; 1000 F", "2 recordings"),
        ("0 START; 9 load NAME.png; 900 draw NAME.png; 950 F; 2000 END", "Both 'load cat.png'"),
        ("0 START; 9 !V IMGLOAD FILL cat.png; 9 !V IMGLOAD FILL dog.png; 99 F", "at the same time"),
        ("9 START; 99 F; 0 START", "clock restarts"),
        ("0 START; 9 !V IMGLOAD FILL emu.png; 99 F", r"names emu\.png, but no image has"),
    ],
)
def test_ambiguous_structure_is_rejected(tmp_path, script, message):
    with pytest.raises(SaliencyError, match=message):
        read_content(tmp_path / "a.asc", format_asc(repeat_trial(script)))


def test_unmatched_onset_message_lists_candidates(tmp_path):
    with pytest.raises(SaliencyError, match=r"No message matches `onset_message`.*'phase look'"):
        read_content(tmp_path / "a.asc", format_asc(repeat_trial(PHASES)), onset_message="shown")


def test_fixations_are_trimmed_to_trial(tmp_path):
    script = "0 START; 900 F; 1000 SYNCTIME; 1450 F; 1500 blank_screen; 2000 END"
    rows = read_content(tmp_path / "a_cat.asc", format_asc(script))
    assert get_timeline(rows) == [("cat", 0), ("cat", 450)]
    assert rows.columns["duration_ms"].tolist() == [100, 50]


def test_file_without_markers_counts_from_first_fixation_with_doubt(tmp_path):
    rows = read_content(tmp_path / "a_cat.asc", format_asc("900 F; 1200 F"))
    assert get_timeline(rows) == [("cat", 0), ("cat", 300)]
    assert "marks the stimulus onset" in rows.doubts[0]


def test_binocular_samples_use_tracked_eye(tmp_path):
    text = "START\t0\tLEFT\tRIGHT\tSAMPLES\n2\t.\t.\t0.0\t50.5\t60.5\t900.0\t.....\n"
    assert read_content(tmp_path / "a_cat.asc", text).columns["xy"].tolist() == [[50.5, 60.5]]


def test_smi_samples_at_1250_hz_are_split_by_messages(tmp_path):
    lines = ["Time\tType\tTrial\tL POR X [px]\tL POR Y [px]"]
    for onset, name in ((5_000_000, "cat"), (6_000_000, "dog")):
        lines.append(f"{onset}\tMSG\t1\t# Message: {name}.png")
        lines += [f"{onset + 800 * step}\tSMP\t1\t5{step}.00\t9.00" for step in (1, 2, 3)]
    expected = [(name, time) for name in ("cat", "dog") for time in (0.8, 1.6, 2.4)]
    assert get_timeline(read_content(tmp_path / "a.txt", "\n".join(lines))) == expected
