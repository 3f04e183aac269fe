"""EyeLink's .asc format, including Data Viewer's integration messages."""

import re
from dataclasses import replace

import numpy as np

from saliency_core.base.tables import DelimitedFile
from saliency_core.data.coordinates import CoordinateSystem
from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableSchema
from saliency_core.data.trackers.messages import Message, Role, parse_message
from saliency_core.data.trackers.rows import GazeRows, to_object_array
from saliency_core.data.trackers.segmentation import apply_messages
from saliency_core.data.trackers.trials import UNKNOWN_BOX
from saliency_core.errors import SaliencyError, format_names

_SIGNATURE = re.compile(r"^(?:\*\* CONVERTED FROM |EFIX\s+[LR]\s+\d|START\s+\d+\s+[LR])", re.M)
_MESSAGE = re.compile(r"MSG\s+([\d.]+)\s+(?:(-?\d+)\s+(?=\S))?(.*?)\s*$")
_IMAGE_LOAD = re.compile(r"!V\s+IMGLOAD\s+(FILL|TOP_LEFT|CENTER)\s+(.+?)((?:\s+-?[\d.]+){0,4})$")
_SCREEN = re.compile(r"(?:DISPLAY|GAZE)_COORDS[\s=]+(.+)")
_VARIABLE_LIST = re.compile(r"TRIAL_VAR_(LABELS|DATA)\s+(.*)")
_TRIAL_ID_VARIABLE = "TRIALID"


def is_asc(file: DelimitedFile) -> bool:
    return bool(_SIGNATURE.search(file.text, 0, 100_000))


class _AscParser:
    def __init__(self, text: str, images: NameIndex, options: TableSchema) -> None:
        self.screen: tuple[float, ...] | None = None
        self.messages: list[Message] = []
        self.gaze: list[list[float]] = []  # Start, duration, x, y.
        self.eyes: list[str] = []
        self.is_raw_samples = not re.search("^EFIX", text, re.M)
        self._images, self._options = images, options
        self._is_binocular = False
        self._recording_start = -np.inf
        self._variable_names: list[str] = []

    def parse_line(self, line: str) -> None:
        if line[:1].isdigit():
            if self.is_raw_samples:
                time, x, y, *others = line.split()
                if x == "." and self._is_binocular and len(others) >= 4:
                    x, y = others[1:3]  # The right eye follows the left pupil size.
                self.gaze.append([float(time), np.nan, _parse_number(x), _parse_number(y)])
        elif line.startswith("EFIX"):
            _, eye, start, _, duration, x, y, *_ = line.split()
            self.gaze.append([float(start), *map(_parse_number, (duration, x, y))])
            self.eyes.append(eye)
        elif line.startswith(("START", "END")):
            keyword, time, *others = line.split()
            if keyword == "START":
                if float(time) < self._recording_start:
                    raise SaliencyError("The clock restarts. Give each session its own file.")
                self._recording_start = float(time)
                self._is_binocular = {"LEFT", "RIGHT"} <= set(others)
            role = Role.RECORDING_START if keyword == "START" else Role.RECORDING_END
            self.messages.append(Message(float(time), role))
        elif message := _MESSAGE.match(line):
            self._parse_message(float(message[1]) - int(message[2] or 0), message[3])

    def _parse_message(self, time: float, text: str) -> None:
        if screen := _SCREEN.search(text):
            left, top, right, bottom = map(float, screen[1].replace(",", " ").split())
            # Most programs write the last pixel's index and some the size, so round to even.
            self.screen = tuple(
                2 * round((side + 0.5) / 2) for side in (right - left, bottom - top)
            )
            return
        if variables := _VARIABLE_LIST.search(text):
            if variables[1] == "LABELS":
                self._variable_names = variables[2].split()
            else:
                for name, value in zip(self._variable_names, variables[2].split(), strict=False):
                    self._parse_message(time, f"var {name} {value}")
            return
        self.messages.append(message := parse_message(time, text, self._images, self._options))
        if load := _IMAGE_LOAD.search(text):
            screen_box = (0, 0, *(self.screen or UNKNOWN_BOX[:2]))
            box = screen_box if load[1] == "FILL" else (*map(float, load[3].split()), *UNKNOWN_BOX)
            anchor = 0.5 * (load[1] == "CENTER")
            loaded = Message(time, Role.IMAGE_LOAD, text, load[2], box=box[:4], anchor=anchor)
            # Keep both if the user declares this message as the onset.
            is_declared_onset = message.role is Role.ONSET and self._options.onset_message
            self.messages[-1:] = [replace(message, stimulus=load[2])] * bool(is_declared_onset)
            self.messages.append(loaded)
        elif message.role is Role.TRIAL_ID and self._options.image_column == _TRIAL_ID_VARIABLE:
            identifier = text.partition(_TRIAL_ID_VARIABLE)[2].split()[:1]
            self._parse_message(time, " ".join(["var", _TRIAL_ID_VARIABLE, *identifier]))


def read_asc(file: DelimitedFile, images: NameIndex, options: TableSchema) -> GazeRows:
    """Read an .asc file. `options.image_column` is the trial variable that names the image."""
    path, parser = file.path, _AscParser(file.text, images, options)
    for number, line in enumerate(file.iter_lines(), start=1):
        try:
            parser.parse_line(line)
        except ValueError as error:
            problem = error if isinstance(error, SaliencyError) else "Malformed or truncated line."
            raise SaliencyError(f"{path}, line {number}: {problem}") from error
    if not parser.gaze:
        raise SaliencyError(f"{path} contains neither fixations (EFIX) nor samples.")
    variables = dict(message.variable for message in parser.messages if message.variable)
    if options.image_column and options.image_column not in variables:
        raise SaliencyError(
            f"{path} has no trial variable '{options.image_column}'. "
            f"Its variables are {format_names(variables) or 'none'}."
        )
    gaze = np.array(parser.gaze)
    columns = {"xy": gaze[:, 2:], "start_ms": gaze[:, 0]}
    if not parser.is_raw_samples:
        columns |= {"duration_ms": gaze[:, 1], "eye": to_object_array(parser.eyes)}
    coordinate_system = CoordinateSystem(screen=parser.screen)
    rows = GazeRows(path, columns, {}, "EyeLink", coordinate_system, parser.is_raw_samples)
    apply_messages(rows, parser.messages, images, options)
    return rows


def _parse_number(text: str) -> float:
    return np.nan if text == "." else float(text)
