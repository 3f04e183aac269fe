"""One synthetic experiment in each eye tracker's export format.

The layouts follow real files; all values are simulated. Each `export_*` returns contents by path.
"""

import json
from typing import NamedTuple

import numpy as np

from tests.support.media import make_disc_image

SIZE, SCREEN = np.array([320, 240]), np.array([1024, 768])
CORNER = (SCREEN - SIZE) // 2
DISCS = {"cat": (60, 50), "dog": (250, 70), "owl": (90, 190)}
SUBJECTS = ("ann", "bob")
STARTS, DURATION, SAMPLE_INTERVAL_MS, TRIAL_MS = (40, 300, 560, 820), 200, 20, 1100


class Viewing(NamedTuple):
    subject: str
    trial: int
    image: str
    onset: int  # On the recording's clock.
    xy: np.ndarray

    @property
    def task(self):
        return "search" if self.image == "dog" else "free"

    def iter_fixations(self):
        return zip(STARTS, self.xy, strict=True)

    def iter_samples(self):
        """Yield (time, fixation index, position); the last two are None between fixations."""
        for time in range(0, TRIAL_MS, SAMPLE_INTERVAL_MS):
            active = [
                index for index, start in enumerate(STARTS) if start <= time < start + DURATION
            ]
            yield (time, active[0], self.xy[active[0]]) if active else (time, None, None)


OFFSETS = np.array([(-14, -10), (12, -8), (-8, 12), (10, 10)])
VIEWINGS = [
    Viewing(subject, trial + 1, image, 50_000 + 3000 * trial, OFFSETS + disc + shift)
    for shift, subject in enumerate(SUBJECTS)
    for trial, (image, disc) in enumerate(DISCS.items())
]


def write_stimuli(directory):
    directory.mkdir(parents=True, exist_ok=True)
    for name, centre in DISCS.items():
        make_disc_image(centre).save(directory / f"{name}.png")
    return directory


def _format_table(header, rows, delimiter="\t"):
    lines = [header.split(","), *rows]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def _get_viewings(subject):
    return [viewing for viewing in VIEWINGS if viewing.subject == subject]


def _iter_tobii_rows(position, clock=1):
    for viewing in VIEWINGS:
        yield (
            (viewing.onset - 500) * clock,
            viewing.subject,
            "",
            "Fixation",
            0,
            100,
            *position(SIZE / 2),
            viewing.task,
        )
        for time, number, xy in viewing.iter_samples():
            event = ("Saccade", 1, 60, "", "")
            if xy is not None:
                event = ("Fixation", 10 * viewing.trial + number, DURATION, *position(xy))
            yield (
                (viewing.onset + time) * clock,
                viewing.subject,
                f"{viewing.image}.png",
                *event,
                viewing.task,
            )


_PRO_LAB_HEADER = (
    "Recording timestamp,Participant name,Presented Media name,Eye movement type,"
    "Eye movement type index,Gaze event duration,Fixation point X{0},Fixation point Y{0},task"
)


def export_pro_lab():
    """Export images shown off-centre at twice their size, with a clock in microseconds."""
    header = _PRO_LAB_HEADER.format("") + (
        ",Presented Media position X (DACSpx),Presented Media position Y (DACSpx),"
        "Presented Media width,Presented Media height,Recording resolution width,"
        "Recording resolution height"
    )
    rows = _iter_tobii_rows(lambda xy: 2 * xy + (100, 50), clock=1000)
    return {
        "export.tsv": _format_table(header, [(*row, 100, 50, *2 * SIZE, *SCREEN) for row in rows])
    }


def export_pro_lab_normalised():
    header = _PRO_LAB_HEADER.format(" [MCS norm]").replace("timestamp", "timestamp [µs]")
    rows = _iter_tobii_rows(
        lambda xy: [f"{value:.4f}".replace(".", ",") for value in xy / SIZE], clock=1000
    )
    return {"export.tsv": _format_table(header, rows).encode("utf-8-sig")}


def export_studio():
    header = (
        "RecordingTimestamp,ParticipantName,MediaName,GazeEventType,FixationIndex,"
        "GazeEventDuration,FixationPointX (MCSpx),FixationPointY (MCSpx),task,"
    )
    return {"export.tsv": _format_table(header, _iter_tobii_rows(lambda xy: xy))}


def export_data_viewer():
    header = (
        "RECORDING_SESSION_LABEL,TRIAL_INDEX,EYE_USED,CURRENT_FIX_START,CURRENT_FIX_DURATION,"
        "CURRENT_FIX_X,CURRENT_FIX_Y,NEXT_SAC_AMPLITUDE,shown,task"
    )
    rows = [
        (
            viewing.subject,
            viewing.trial,
            eye,
            start,
            DURATION,
            f"{x},00",
            f"{y},00",
            ".",
            viewing.image,
            viewing.task,
        )
        for viewing in VIEWINGS
        for start, xy in viewing.iter_fixations()
        for eye, (x, y) in (("RIGHT", xy + CORNER), ("LEFT", xy + CORNER + 3))
    ]
    return {"report.xls": _format_table(header, rows).encode("utf-16")}


def export_asc(events=True):
    def iter_trial_lines(viewing):
        onset, image = viewing.onset, viewing.image
        yield f"MSG\t{onset - 600} TRIALID {viewing.trial}"
        yield f"START\t{onset - 500} \tLEFT\tRIGHT\tSAMPLES\tEVENTS"
        if events:
            yield f"EFIX L   {onset - 400}\t{onset - 101}\t300\t  512.0\t  384.0\t    284"
        yield f"MSG\t{onset + 7} 7 !V IMGLOAD CENTER ..\\my images\\{image}.png 512 384"
        for time, _, xy in viewing.iter_samples():
            x, y = (".", ".") if xy is None else xy + CORNER
            yield f"{viewing.onset + time}\t  {x}\t  {y}\t  288.0\t....."
        for start, xy in viewing.iter_fixations() if events else ():
            for eye, (x, y) in (("L", xy + CORNER), ("R", xy + CORNER + 3)):
                times = (
                    f"{viewing.onset + start}\t{viewing.onset + start + DURATION - 1}\t{DURATION}"
                )
                yield f"EFIX {eye}   {times}\t  {x}.0\t  {y}.0\t    284"
        yield f"END\t{viewing.onset + TRIAL_MS} \tSAMPLES\tEVENTS"
        yield f"MSG\t{viewing.onset + TRIAL_MS} !V TRIAL_VAR task {viewing.task}"

    start = "** CONVERTED FROM a.edf\n\nMSG\t9 DISPLAY_COORDS 0 0 1023 767\n\t  -63     7\n"
    return {
        f"{subject}.asc": start
        + "".join(
            f"{line}\n" for viewing in _get_viewings(subject) for line in iter_trial_lines(viewing)
        )
        for subject in SUBJECTS
    }


def export_asc_samples():
    return export_asc(events=False)


def export_gazepoint():
    """Export both file types. A fixation's position converges over its samples."""
    header = "MEDIA_NAME,TIME(2020/01/02 03:04:05.678),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,USER,"

    def iter_rows(subject, every_sample):
        for viewing in _get_viewings(subject):
            yield viewing.image, 0, 0, 0, 0, 0, 0, 0, "go", ""
            for time, number, xy in viewing.iter_samples():
                start = STARTS[number or 0]
                elapsed = time - start + SAMPLE_INTERVAL_MS
                if xy is not None and (every_sample or elapsed == DURATION):
                    position = (xy + (DURATION - elapsed) / 20) / SIZE
                    times = f"{start / 1000:.5f}", f"{elapsed / 1000:.5f}"
                    yield viewing.image, time / 1000, *position, *times, number + 1, 1, "go", ""

    return {
        f"{subject}_{kind}.csv": _format_table(header, iter_rows(subject, kind == "all_gaze"), ",")
        for subject in SUBJECTS
        for kind in ("all_gaze", "fixations")
    }


def export_pupil():
    header = "world_timestamp,fixation_id,start_timestamp,duration,norm_pos_x,norm_pos_y,on_surf"
    files = {}
    for viewing in VIEWINGS:
        rows = [(viewing.onset / 1000, 0, f"{viewing.onset / 1000:.5f}", 30, 1.4, 0.5, False)] + [
            (
                0,
                index + 1,
                f"{(viewing.onset + start) / 1000:.5f}",
                DURATION,
                x + jitter,
                1 - y,
                True,
            )
            for index, (start, (x, y)) in enumerate(zip(STARTS, viewing.xy / SIZE, strict=True))
            for jitter in (-0.01, 0.01)
        ]
        directory = f"{viewing.subject}/exports/000/surfaces"
        files[f"{directory}/fixations_on_surface_{viewing.image}.csv"] = _format_table(
            header, rows, ","
        )
        files[f"{directory}/surface_events.csv"] = "world_index,surface_name\n1,cat\n"
    return files


def export_smi_events():
    def iter_lines(subject):
        yield f"[BeGaze]\nSubject:\t{subject}\n\nTable Header for Fixations:"
        yield "Event Type,Trial,Number,Start,End,Duration,Location X,Location Y,Image\n"
        yield "Table Header for Saccades:\nEvent Type,Trial,Number,Start,End,Duration,A,B,C,D,E\n"
        for viewing in _get_viewings(subject):
            yield f"UserEvent,{viewing.trial},1,{viewing.onset}000,# Message: {viewing.image}.png"
            for start, (x, y) in viewing.iter_fixations():
                times = f"{viewing.trial},1,{viewing.onset + start}000,0,{DURATION}000"
                yield from (f"Fixation {eye},{times},{x}.00,{y}.00,-" for eye in "LR")
                yield f"Saccade L,{times},1,2,3,4,5"

    return {
        f"{index}.txt": "\n".join(iter_lines(subject)) for index, subject in enumerate(SUBJECTS)
    }


def export_smi_statistics():
    header = (
        "Trial,Stimulus,Participant,task,Category,Event Start Trial Time [ms],"
        "Event Duration [ms],Fixation Position X [px],Fixation Position Y [px]"
    )
    rows = [
        (f"Trial00{viewing.trial}", f"{viewing.image}.png", viewing.subject, viewing.task, *event)
        for viewing in VIEWINGS
        for start, xy in viewing.iter_fixations()
        for event in (("Fixation", start, DURATION, *xy), ("Blink", start + 210, 30, "-", "-"))
    ]
    return {"Event Statistics - Single.txt": _format_table(header, rows)}


def export_smi_samples():
    """Export samples in which only the left eye was tracked."""
    header = "Time,Type,Trial,L POR X [px],L POR Y [px],R POR X [px],R POR Y [px],Stimulus"

    def iter_rows(subject):
        for viewing in _get_viewings(subject):
            yield f"{viewing.onset}000", "MSG", viewing.trial, f"# Message: {viewing.image}.png"
            for time, _, xy in viewing.iter_samples():
                left = (0, 0) if xy is None else xy + CORNER
                yield (
                    f"{viewing.onset + time}000",
                    "SMP",
                    viewing.trial,
                    *left,
                    0,
                    0,
                    f"{viewing.image}.png",
                )

    return {
        f"{index}.txt": f"## Subject:\t{subject}\n## Calibration Area:\t1024\t768\n"
        + _format_table(header, iter_rows(subject))
        for index, subject in enumerate(SUBJECTS)
    }


def export_coco():
    scanpaths = [
        {
            "name": f"{viewing.image}.png",
            "subject": viewing.subject,
            "task": viewing.task,
            "T": [DURATION] * 4,
        }
        | {"split": "valid" if viewing.image == "owl" else "train"}
        | dict(zip("XY", (viewing.xy * 1050 / 240 + (140, 0)).T.tolist(), strict=True))
        for viewing in VIEWINGS
    ]
    return {"fixations.json": json.dumps(scanpaths)}


def export_plain_samples():
    """Export noisy samples measured from the centre, upwards, as PsychoPy does."""
    random = np.random.default_rng(0)
    rows = [
        (
            viewing.subject,
            viewing.image,
            viewing.task,
            f"{(viewing.onset + time) / 1000:.4f}",
            *position,
        )
        for viewing in VIEWINGS
        for time, _, xy in viewing.iter_samples()
        for position in [
            ("NaN", "NaN") if xy is None else (xy - SIZE / 2) * (1, -1) + random.normal(0, 0.3, 2)
        ]
    ]
    return {"gaze.csv": _format_table("Who,Stim,task,t,gx,gy", rows, ";")}
