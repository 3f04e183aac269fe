"""The table formats that eye-tracking software exports.

A header pattern is a regular expression for a column's lower-case letters and digits, without any
time unit. Its top-level alternatives are in order of preference.
"""

from dataclasses import dataclass, field, replace

from saliency_core.data.coordinates import CoordinateSystem


@dataclass(frozen=True)
class TrackerFormat:
    """One export format. Fields that `GazeRows` also has are documented there."""

    name: str | None
    # Header patterns by role: a column of `GazeRows`, or an input that `table` converts to one.
    headers: dict[str, str]
    technical_headers: str = ""  # Matches columns that are not experimental conditions.
    coordinate_system: CoordinateSystem = field(default_factory=CoordinateSystem)
    required_roles: tuple[str, ...] = ("x", "y")  # The roles that identify the format.
    clock_unit: str | None = "ms"  # Unless the header states one. None: infer ms or µs.
    duration_unit: str | None = "ms"  # None: infer it, as it varies between versions.
    is_raw_samples: bool | None = False
    is_continuous: bool = False
    clock_restarts: bool = False
    is_single_image: bool = False
    uses_last_row: bool = False
    is_image_relative: bool = False  # Coordinates are relative to the image, not the screen.


PLAIN_FORMAT = TrackerFormat(
    None,
    {
        "x": "x",
        "y": "y",
        "image": "image",
        "subject": "subject|subjectid|participant|participantid|participantname|viewer|observer",
        "trial": "trial",
    },
    is_raw_samples=None,
)
_FRACTIONS = CoordinateSystem("fractions")
_FRACTIONS_BOTTOM_LEFT = CoordinateSystem("fractions", "bottom-left")
_PRO_LAB_TECHNICAL = (
    "(gaze|fixation|eye|pupil|validity|mouse|presented|original|recording|computer|average|event"
    "|aoi|mapped|gyro|accelerometer|magnetometer|viewport|client|fullpage|export).*|sensor"
)
_STUDIO_TECHNICAL = (
    "(?!.*value$)"  # Experiment variables are exported as [NAME]Value.
    "(gaze|fixation|saccad|eye|pupil|validity|mouse|key|media|recording|cam|distance|studio|local"
    "|external|event|aoi|absolute|relative|segment|scene|export|mapped|stimuli|ir|webpage).*"
)
_DATA_VIEWER_HEADERS = {
    "subject": "recordingsessionlabel",
    "trial": "trialindex|triallabel",
    "onset": "ipstarttime",
    "offset": "ipendtime",
}
_DATA_VIEWER_TECHNICAL = "(current|next|previous|left|right|average|sample|ip|video|trial[lfs]).*"
PUPIL_CLOUD = "Pupil Cloud"
_PUPIL_CLOUD_HEADERS = {
    "subject": "recordingid",
    "trial": "sectionid",
    "start": "starttimestamp",
    "duration": "duration",
}
_SMI_TECHNICAL = (
    ".*(px|mm|mms|info|plane|(start|end|trial|raw)time)|(event|fixation|saccade|index|aoi).*"
    "|category.*|timing|timeofday.*"
)


def _make_pro_lab_format(
    point: str, unit: str, coordinate_system: CoordinateSystem, **extra_headers: str
) -> TrackerFormat:
    headers = {
        "x": f"{point}pointx{unit}",
        "y": f"{point}pointy{unit}",
        "image": "presentedmedianame|presentedstimulusname|media",
        "subject": "participantname|participant",
        "recording": "recordingname|recording",
        "start": "recordingtimestamp|start",
    }
    if point == "fixation":
        headers |= {
            "kind": "eyemovementtype",
            "index": "eyemovementtypeindex",
            "duration": "gazeeventduration|eyemovementeventduration|duration",
        }
    return TrackerFormat(
        "Tobii Pro Lab",
        headers | extra_headers,
        _PRO_LAB_TECHNICAL,
        coordinate_system,
        clock_unit=None,
        is_raw_samples=point == "gaze",
        is_continuous=True,
        is_image_relative=unit.startswith("mcs"),
    )


def _make_studio_format(point: str, unit: str, **extra_headers: str) -> TrackerFormat:
    headers = {
        "x": f"{point}pointx{unit}",
        "y": f"{point}pointy{unit}",
        "image": "medianame|stimuliname",
        "subject": "participantname|participant",
        "recording": "recordingname",
        "start": "recordingtimestamp|timestamp",
    }
    if point != "gaze":
        headers |= {
            "kind": "gazeeventtype",
            "index": "fixationindex",
            "duration": "gazeeventduration|fixationduration",
        }
    return TrackerFormat(
        "Tobii Studio",
        headers | extra_headers,
        _STUDIO_TECHNICAL,
        is_raw_samples=point == "gaze",
        is_continuous=True,
        is_image_relative=unit.startswith("mcs"),
        is_single_image=point == "mappedfixation",
    )


def _make_tobii_formats(point: str) -> list[TrackerFormat]:
    """Return Tobii's formats, with image coordinates (MCS) preferred to screen coordinates."""
    size = {"width": "mediawidth", "height": "mediaheight"}
    return [
        _make_pro_lab_format(point, "mcsnorm", _FRACTIONS),
        _make_studio_format(point, "mcspx", **size),
        _make_studio_format(point, "adcspx", left="mediaposx.*", top="mediaposy.*", **size),
        _make_pro_lab_format(
            point,
            "(dacspx)?",
            CoordinateSystem(),
            left="presentedmediapositionx.*",
            top="presentedmediapositiony.*",
            width="presentedmediawidth(px|dacspx)?",
            height="presentedmediaheight(px|dacspx)?",
            screen_width="recordingresolutionwidth(px)?",
            screen_height="recordingresolutionheight(px)?",
        ),
    ]


# Tobii Glasses: gaze mapped onto a snapshot that the header names. Fixations are detected again on
# the snapshot, so the scene camera's event types and indices do not apply.
_MAPPED_FORMAT = _make_pro_lab_format(
    "fixation", "", CoordinateSystem(), x="mappedfixationx.+", y="mappedfixationy.+"
)
SNAPSHOT_FORMAT = replace(
    _MAPPED_FORMAT,
    headers={
        role: pattern
        for role, pattern in _MAPPED_FORMAT.headers.items()
        if role not in ("kind", "index")
    },
    is_image_relative=True,
)
# The first match is used, so fixation formats precede sample formats.
TRACKER_FORMATS = [
    SNAPSHOT_FORMAT,
    *_make_tobii_formats("fixation"),
    _make_studio_format("mappedfixation", ""),
    *_make_tobii_formats("gaze"),
    TrackerFormat(
        "EyeLink Data Viewer",
        _DATA_VIEWER_HEADERS
        | {
            "x": "currentfixx",
            "y": "currentfixy",
            "start": "currentfixstart",
            "end": "currentfixend",
            "duration": "currentfixduration",
            "eye": "eyeused",
            "trial_start": "trialstarttime",
        },
        _DATA_VIEWER_TECHNICAL,
    ),
    TrackerFormat(
        "EyeLink Data Viewer",
        _DATA_VIEWER_HEADERS
        | {
            "x": "rightgazex|leftgazex|averagegazex",
            "y": "rightgazey|leftgazey|averagegazey",
            "other_x": "leftgazex",
            "other_y": "leftgazey",
            "start": "timestamp",
        },
        _DATA_VIEWER_TECHNICAL,
        is_raw_samples=True,
        is_continuous=True,
    ),
    TrackerFormat(
        "GazePoint",
        {
            "x": "fpogx",
            "y": "fpogy",
            "image": "medianame",
            "user": "user",
            "start": "fpogs",
            "duration": "fpogd",
            "index": "fpogid",
            "valid": "fpogv",
        },
        "(time|[blr]pog|[lr]p[cdsvm]|[lr]eye|[lr]pupil|bk|dial|gsr|hr|ttl|pix|saccade|vid|web).*"
        "|c[xys]|cnt|kbs?|ibi|aoi|mediaid",
        _FRACTIONS,
        clock_unit="s",
        duration_unit="s",
        is_continuous=True,
        clock_restarts=True,
        uses_last_row=True,
    ),
    TrackerFormat(
        "Pupil Labs",
        {
            "x": "normposx",
            "y": "normposy",
            "on_surface": "onsurf|onsrf",
            "start": "starttimestamp",
            "duration": "duration",
            "index": "fixationid|id",
        },
        ".*",
        _FRACTIONS_BOTTOM_LEFT,
        required_roles=("x", "y", "on_surface"),  # Scene camera exports have the same x and y.
        clock_unit="s",
        duration_unit=None,
        is_continuous=True,
        is_single_image=True,
    ),
    TrackerFormat(
        "Pupil Labs",
        {
            "x": "xnorm",
            "y": "ynorm",
            "on_surface": "onsurf|onsrf",
            "start": "gazetimestamp",
            "confidence": "confidence",
        },
        ".*",
        _FRACTIONS_BOTTOM_LEFT,
        required_roles=("x", "y", "on_surface"),
        clock_unit="s",
        is_raw_samples=True,
        is_continuous=True,
        is_single_image=True,
    ),
    TrackerFormat(
        PUPIL_CLOUD,
        _PUPIL_CLOUD_HEADERS
        | {
            "x": "fixationxnormalized",
            "y": "fixationynormalized",
            "on_surface": "fixationdetectedonsurface",
        },
        ".*",
        _FRACTIONS,
        clock_unit="ns",
        is_continuous=True,
        is_single_image=True,
    ),
    TrackerFormat(
        PUPIL_CLOUD,
        _PUPIL_CLOUD_HEADERS
        | {
            "x": "fixationxpx",
            "y": "fixationypx",
            "on_surface": "fixationdetectedinreferenceimage",
        },
        ".*",
        required_roles=("x", "y", "on_surface"),  # Scene camera exports have the same x and y.
        clock_unit="ns",
        is_continuous=True,
        is_single_image=True,
        is_image_relative=True,
    ),
    TrackerFormat(
        "iMotions",
        {
            "x": "fixationx",
            "y": "fixationy",
            "image": "stimulusname|sourcestimuliname",
            "index": "fixationseq|fixationindex",
            "start": "fixationstart",
            "duration": "fixationduration",
            "subject": "name|respondentname",
        },
        ".*",
        required_roles=("x", "y", "image", "index", "start"),
        is_continuous=True,
        clock_restarts=True,
    ),
    TrackerFormat(
        "SMI BeGaze",
        {
            "x": "fixationpositionx(px)?",
            "y": "fixationpositiony(px)?",
            "image": "stimulus",
            "subject": "participant|subject",
            "trial": "trial",
            "kind": "category",
            "eye": "eyelr|eye",
            "start": "eventstarttrialtime",
            "end": "eventendtrialtime",
            "duration": "eventduration",
        },
        _SMI_TECHNICAL,
    ),
    TrackerFormat(
        "SMI BeGaze",
        {
            "x": "bporxpx|rporxpx|lporxpx|pointofregardrightxpx|pointofregardleftxpx",
            "y": "bporypx|rporypx|lporypx|pointofregardrightypx|pointofregardleftypx",
            "other_x": "lporxpx|pointofregardleftxpx",
            "other_y": "lporypx|pointofregardleftypx",
            "image": "stimulus",
            "subject": "participant",
            "trial": "trial",
            "start": "recordingtime|time",
        },
        f"{_SMI_TECHNICAL}|type|frame|aux1|trigger|.*(confidence|validity)",
        clock_unit=None,
        is_raw_samples=True,
        is_continuous=True,
    ),
]
