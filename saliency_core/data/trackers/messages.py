"""Classifying the messages that an experiment's script writes into a recording."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from saliency_core.data.names import NameIndex, has_image_suffix
from saliency_core.data.options import TableSchema
from saliency_core.data.trackers.trials import UNKNOWN_BOX


class Role(Enum):
    RECORDING_START = auto()
    RECORDING_END = auto()
    TRIAL_ID = auto()  # EyeLink's marker, which takes precedence over TRIAL_START.
    TRIAL_START = auto()
    TRIAL_END = auto()
    ONSET = auto()
    OFFSET = auto()
    SCREEN_CHANGE = auto()  # An offset, unless it accompanies an onset.
    IMAGE_LOAD = auto()
    VARIABLE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Message:
    """A timestamped message. `stimulus` is the image name in it; `box` is as in `GazeRows`."""

    time_ms: float
    role: Role
    text: str = ""
    stimulus: str = ""
    variable: tuple[str, str] | None = None
    box: tuple[float, ...] = UNKNOWN_BOX
    anchor: float = 0

    @property
    def template(self) -> str:
        """The text without the parts that vary between trials."""
        text = self.text.replace(self.stimulus, "*") if self.stimulus else self.text
        return re.sub(r"\d+", "*", text)


def _compile_marker(pattern: str) -> re.Pattern[str]:
    """Match `pattern` among other words. A space in it stands for any separator, or none."""
    return re.compile(rf"(?<![a-z])(?:{pattern.replace(' ', r'[\W_]?')})(?![a-z])", re.I)


_STIMULUS_WORDS = "(?:stim|stimulus|image|img|picture|pic|scene|display)"
_TRIAL_MARKERS = {
    Role.TRIAL_ID: _compile_marker("trial id"),
    Role.TRIAL_START: _compile_marker("(?:start|begin) trial|trial (?:start|begin)"),
    Role.TRIAL_END: _compile_marker(
        "(?:stop|end) trial|trial (?:result|ok|end|stop|error|aborted)"
    ),
}
_DISPLAY_MARKERS = {
    Role.ONSET: _compile_marker(f"synctime|{_STIMULUS_WORDS} (?:on|onset|start)"),
    Role.OFFSET: _compile_marker(f"blank screen|{_STIMULUS_WORDS} (?:off|offset|end|stop)"),
}
# These suffice in a message that names an image.
_NAMED_DISPLAY_MARKERS = {
    Role.ONSET: _compile_marker("on|onset|start|begin|show|showing"),
    Role.OFFSET: _compile_marker("off|offset|end|stop|hide"),
}
_OTHER_DISPLAY = _compile_marker("fix|fixation|cross|mask|cue|drift|calibration|feedback")
PHASE_MESSAGE = re.compile(r"(?:start_)?phase\s")  # The convention of OpenSesame's parser.
_SCREEN_CHANGE = re.compile(rf"!V\s+CLEAR|(?:end|stop)_phase\s|{PHASE_MESSAGE.pattern}")
_VARIABLE = re.compile(r"(?:^var|\bTRIAL_VAR)\s+(\S+)\s*(.*)")
_WORD_SEPARATOR = re.compile(r"[\s=,;:\"']+")


def parse_message(time_ms: float, text: str, images: NameIndex, options: TableSchema) -> Message:
    """Classify `text`. The options `onset_message` and `offset_message` replace the defaults."""
    variable = _VARIABLE.search(text)
    stimulus = "" if text.startswith("!") else _find_stimulus_name(text, images)
    declared = {Role.ONSET: options.onset_message, Role.OFFSET: options.offset_message}
    for role, pattern in declared.items():
        if pattern and matches_declared_pattern(text, pattern) and not variable:
            return Message(time_ms, role, text, stimulus)
    if variable:
        value = variable[2] if images.find(variable[2]) and not variable[2].isdecimal() else ""
        return Message(time_ms, Role.VARIABLE, text, value, (variable[1], variable[2]))
    if _SCREEN_CHANGE.match(text):
        return Message(time_ms, Role.SCREEN_CHANGE, text, stimulus)
    words = "" if text.startswith("!") else text.replace(stimulus, " ") if stimulus else text
    markers = list(_TRIAL_MARKERS.items())
    if not _OTHER_DISPLAY.search(words):
        markers += [
            *_DISPLAY_MARKERS.items(),
            *(_NAMED_DISPLAY_MARKERS.items() if stimulus else ()),
        ]
    roles = (role for role, marker in markers if not declared.get(role) and marker.search(words))
    return Message(time_ms, next(roles, Role.OTHER), text, stimulus)


def matches_declared_pattern(text: str, pattern: str) -> bool:
    """Return whether `text` contains the whole words of `pattern`, in which * is a wildcard."""
    expression = ".*".join(map(re.escape, pattern.strip().split("*")))
    return bool(re.search(rf"(?<![^\W_]){expression}(?![^\W\d_])", text, re.I))


def _find_stimulus_name(text: str, images: NameIndex) -> str:
    """Return all of `text` if it names an image, or else its first file name of an image."""
    if not text.isdecimal() and images.find(text):
        return text
    starts = [0, *(separator.end() for separator in _WORD_SEPARATOR.finditer(text))]
    unmatched = ""
    for index, word in enumerate(_WORD_SEPARATOR.split(text)):
        if has_image_suffix(word):
            # The name may contain spaces, or follow a prefix such as "onset_".
            end = starts[index] + len(word)
            infixes = [starts[index] + match.end() for match in re.finditer("_", word)]
            for start in [*starts[: index + 1], *infixes]:
                if images.find_candidates(text[start:end]) and (
                    start not in infixes or _is_marker(text[starts[index] : start])
                ):
                    return text[start:end]
            unmatched = unmatched or word
    return unmatched


def _is_marker(text: str) -> bool:
    return any(marker.search(text) for marker in _NAMED_DISPLAY_MARKERS.values())
