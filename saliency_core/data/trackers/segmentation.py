"""Deriving trials from a recording's messages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf

from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableSchema
from saliency_core.data.trackers.messages import PHASE_MESSAGE, Message, Role
from saliency_core.data.trackers.rows import FILE_NAMES, GazeRows
from saliency_core.data.trackers.trials import Trial, assign_trials
from saliency_core.errors import SaliencyError, format_names, translate_errors

_SAME_SCREEN_MS = 50  # Messages this close together describe one change of the display.
_LOGGING_MS = 250  # An image that is named this close to the trial's end was logged afterwards.
_END_ROLES = (Role.RECORDING_END, Role.TRIAL_END)
_TRACKER_MESSAGE = re.compile(
    "!|VALIDATE|DRIFTCORRECT|ELCL|RECCFG|THRESHOLDS|PUPIL_DATA_TYPE|CAMERA_LENS|RETRACE_INTERVAL"
)
_ONSET_HINT = "Name the message that marks the stimulus onset with `onset_message`."


@dataclass(frozen=True)
class _Segment:
    """The messages from one trial marker to the next."""

    messages: Sequence[Message]
    start_ms: float
    end_ms: float

    def select(self, *roles: Role) -> list[Message]:
        return [message for message in self.messages if message.role in roles]

    @property
    def variables(self) -> dict[str, str]:
        return dict(message.variable for message in self.messages if message.variable)

    @property
    def onsets(self) -> list[Message]:
        """The onset markers, one for each change of the display."""
        markers = self.select(Role.ONSET)
        return markers[:1] + [
            marker
            for previous, marker in pairwise(markers)
            if marker.time_ms - previous.time_ms > _SAME_SCREEN_MS
        ]


def apply_messages(
    rows: GazeRows, messages: Sequence[Message], images: NameIndex, options: TableSchema
) -> None:
    """Assign `rows` to the trials that `messages`, in file order, describe.

    Raises:
        SaliencyError: If the structure is ambiguous, or a declared message does not occur.
    """
    declared = {Role.ONSET: options.onset_message, Role.OFFSET: options.offset_message}
    for role, pattern in declared.items():
        if pattern and not any(message.role is role for message in messages):
            raise SaliencyError(
                f"{rows.path}: No message matches `{role.name.lower()}_message` '{pattern}'. "
                f"The most frequent are {_format_templates(messages)}."
            )
    rows.unmatched_names += dict.fromkeys(
        message.stimulus
        for message in messages
        if message.stimulus and not images.find(message.stimulus)
    )
    with translate_errors(rows.path):
        trials = list(_TrialBuilder(rows, messages, images, options).iter_trials())
    if not trials:
        raise SaliencyError(f"{rows.path}: No stimulus onset lies within a trial. {_ONSET_HINT}")
    assign_trials(rows, sorted(trials, key=lambda trial: trial.onset_ms), images)


def _format_templates(messages: Iterable[Message]) -> str:
    counts = Counter(
        message.template
        for message in messages
        if message.text and not message.variable and not _TRACKER_MESSAGE.match(message.text)
    )
    return format_names((f"'{text}'" for text, _ in counts.most_common(10)), 10) or "none"


def _split_segments(messages: Sequence[Message]) -> list[_Segment]:
    """Split at the most specific kind of trial marker, or at a recurring onset marker."""
    present = {message.role for message in messages}
    candidates = (Role.TRIAL_ID, Role.TRIAL_START, Role.RECORDING_START)
    role = next((role for role in candidates if role in present), None)
    markers = [index for index, message in enumerate(messages) if message.role is role]
    segments = _split_at(messages, markers) if markers else [_Segment(messages, -inf, inf)]
    onsets = [segment.onsets for segment in segments]
    if any(len(group) > 1 for group in onsets) and all(
        len({marker.template for marker in group}) <= 1 for group in onsets
    ):
        identities = {id(marker) for group in onsets for marker in group}
        markers = [index for index, message in enumerate(messages) if id(message) in identities]
        finer = _split_at(messages, markers)
        # Otherwise the marker also announces other displays, which `_TrialBuilder` reports.
        if len({any(message.stimulus for message in part.messages) for part in finer}) == 1:
            return finer
    return segments


def _split_at(messages: Sequence[Message], markers: list[int]) -> list[_Segment]:
    named = [index for index, message in enumerate(messages) if message.stimulus]
    boundaries = list(markers)
    if named and named[0] < markers[0] and named[-1] < markers[-1]:  # Names precede their trials.
        for position, (previous, marker) in enumerate(pairwise([-1, *markers])):
            if preceding := [index for index in named if previous < index < marker]:
                indices = range(previous + 1, preceding[-1])
                ends = [index + 1 for index in indices if messages[index].role in _END_ROLES]
                boundaries[position] = max(ends, default=preceding[-1])
    times = [*(messages[index].time_ms for index in markers), inf]
    return [
        _Segment(messages[first:last], *span)
        for (first, last), span in zip(
            pairwise([*boundaries, len(messages)]), pairwise(times), strict=True
        )
    ]


class _TrialBuilder:
    def __init__(
        self, rows: GazeRows, messages: Sequence[Message], images: NameIndex, options: TableSchema
    ) -> None:
        self._rows, self._images, self._options = rows, images, options
        self._segments = _split_segments(messages)
        self._has_onsets = any(segment.onsets for segment in self._segments)
        named = {
            message.role for message in messages if images.find_candidates(message.stimulus)
        } - {Role.VARIABLE, Role.OFFSET}
        # IMGLOAD is ignored if it names only screen captures.
        if Role.IMAGE_LOAD in named:
            self._naming_roles = {Role.IMAGE_LOAD}
        else:
            self._naming_roles = named and named | {Role.OTHER, Role.ONSET}

    def iter_trials(self) -> Iterator[Trial]:
        for number, segment in enumerate(self._segments, start=1):
            with translate_errors(f"trial {number}"):
                yield from self._build_trials(segment)

    def _build_trials(self, segment: _Segment) -> list[Trial]:
        if len(markers := segment.onsets) > 1:
            raise SaliencyError(
                f"{len(markers)} messages may mark the onset: {_format_templates(markers)}. "
                + _ONSET_HINT
            )
        recordings = segment.select(Role.RECORDING_START)
        start_ms = recordings[0].time_ms if recordings else segment.start_ms
        if (ends := segment.select(Role.RECORDING_END)) and ends[0].time_ms < start_ms:
            start_ms = segment.start_ms  # The recording was in progress at the trial marker.
        displays = self._find_displays(segment, start_ms)
        if markers:
            displays = self._apply_onset_marker(displays, markers[0])
        elif self._options.onset_message or displays[0].time_ms <= start_ms - _SAME_SCREEN_MS:
            if self._has_onsets:
                self._rows.doubts.append(f"trials of {FILE_NAMES} without an onset were skipped")
                return []
            if len(displays) == 1:
                self._check_start_is_onset(segment)
        displays = [replace(shown, time_ms=max(shown.time_ms, start_ms)) for shown in displays]
        displays = self._drop_overlays(displays)
        limits = [*(shown.time_ms for shown in displays[1:]), segment.end_ms]
        variables = segment.variables
        variables.pop(self._options.image_column or "", None)
        return [
            Trial(
                shown.stimulus,
                shown.time_ms,
                min(self._find_offset(segment, shown.time_ms), limit),
                shown.box,
                shown.anchor,
                variables,
            )
            for shown, limit in zip(displays, limits, strict=True)
        ]

    def _find_displays(self, segment: _Segment, start_ms: float) -> list[Message]:
        """Return a message per displayed image, at least one. Its time is -inf if unknown."""
        named = [message for message in segment.select(*self._naming_roles) if message.stimulus]
        end_ms = max((end.time_ms for end in segment.select(*_END_ROLES)), default=inf)
        end_ms = min([end_ms, *(end.time_ms for end in segment.select(Role.RECORDING_END)[-1:])])
        end_ms = end_ms if end_ms > start_ms else inf
        timed = [
            message
            for message in named
            if message.role is Role.ONSET or message.time_ms < end_ms - _LOGGING_MS
        ]
        named = timed or [replace(message, time_ms=-inf) for message in named]
        if column := self._options.image_column:
            name = segment.variables.get(column, "")
            image = self._images.find(name)
            named = [
                shown for shown in named if image and self._images.find(shown.stimulus) == image
            ]
            return named[:1] or [Message(-inf, Role.VARIABLE, stimulus=name)]
        displays: list[Message] = []
        for message in sorted(named, key=lambda message: message.time_ms):
            if not displays or self._is_new_display(segment, displays[-1], message, start_ms):
                displays.append(message)
            elif displays[-1].time_ms < start_ms:
                displays[-1] = message
        return displays or [Message(-inf, Role.OTHER)]

    def _is_new_display(
        self, segment: _Segment, previous: Message, message: Message, start_ms: float
    ) -> bool:
        if (self._images.find(previous.stimulus) or previous.stimulus) != (
            self._images.find(message.stimulus) or message.stimulus
        ):
            return True
        if previous.time_ms < start_ms or message.time_ms - previous.time_ms <= _SAME_SCREEN_MS:
            return False
        if message.role is Role.IMAGE_LOAD:  # Scripts redraw an image that stays on the screen.
            return self._find_offset(segment, previous.time_ms) < message.time_ms - _SAME_SCREEN_MS
        if segment.onsets or message.template == previous.template:
            return not segment.onsets
        raise SaliencyError(
            f"Both '{previous.text}' and '{message.text}' may mark the onset. {_ONSET_HINT}"
        )

    def _apply_onset_marker(self, displays: list[Message], marker: Message) -> list[Message]:
        """Move the onset of the image that `marker` announces to the marker's time."""
        known = [index for index, shown in enumerate(displays) if self._is_image(shown)]
        latest_ms = marker.time_ms + _SAME_SCREEN_MS
        earlier = [index for index in known if displays[index].time_ms <= latest_ms]
        if len(earlier) > 1 and marker.stimulus:
            named = [index for index in earlier if displays[index].stimulus == marker.stimulus]
            earlier = named or earlier
        elif len(earlier) > 1:
            self._drop_overlays(displays)  # Raises if the images were displayed together.
        index = earlier[-1] if earlier else known[0] if known else 0
        shown = displays[index]
        is_drawn_later = shown.role is Role.IMAGE_LOAD and known and not earlier
        if is_drawn_later and not self._options.onset_message:
            return displays
        self._rows.notes.append(f"times count from the message '{marker.template}'")
        later = [other for other in displays[index + 1 :] if other.time_ms > marker.time_ms]
        return [replace(shown, time_ms=marker.time_ms), *later]

    def _check_start_is_onset(self, segment: _Segment) -> None:
        """Record the assumption that the stimulus appears at the start, or refuse to make it."""
        phases = [message for message in segment.messages if PHASE_MESSAGE.match(message.text)]
        if len(phases) > 1:
            raise SaliencyError(f"It has the phases {_format_templates(phases)}. {_ONSET_HINT}")
        if (recording_count := len(segment.select(Role.RECORDING_START))) > 1:
            raise SaliencyError(
                f"It has {recording_count} recordings and no onset marker. {_ONSET_HINT}"
            )
        self._rows.doubts.append(
            f"no message of {FILE_NAMES} marks the stimulus onset, so times count from the start "
            "of each trial; if the image appeared later, name that message with `onset_message`"
        )

    def _is_image(self, message: Message) -> bool:
        return bool(self._images.find_candidates(message.stimulus))

    def _drop_overlays(self, displays: list[Message]) -> list[Message]:
        """Of simultaneous displays, keep the one of a stimulus."""
        kept = displays[:1]
        for shown in displays[1:]:
            if shown.time_ms > kept[-1].time_ms + _SAME_SCREEN_MS:
                kept.append(shown)
            elif self._is_image(shown) and self._is_image(kept[-1]):
                raise SaliencyError(
                    f"It names '{kept[-1].stimulus}' and '{shown.stimulus}' at the same time. "
                    "Choose the trial variable that names the stimulus with `image_column`, or "
                    "keep only one of them in `stimuli`."
                )
            elif self._is_image(shown):
                kept[-1] = shown
        return kept

    def _find_offset(self, segment: _Segment, onset_ms: float) -> float:
        def find_first(after_ms: float, *roles: Role) -> float:
            times = (message.time_ms for message in segment.select(*roles))
            return min((time for time in times if time > after_ms), default=inf)

        offset_ms = find_first(onset_ms, Role.OFFSET)
        if self._options.offset_message:
            if offset_ms < inf:
                return offset_ms
            self._rows.doubts.append(
                f"trials of {FILE_NAMES} without `offset_message` were kept to their end"
            )
        screen_change_ms = find_first(onset_ms + _SAME_SCREEN_MS, Role.SCREEN_CHANGE)
        return min(offset_ms, screen_change_ms, find_first(onset_ms, *_END_ROLES))
