"""Time stamps: where a track starts, where it has gaps, and how it drifts against its clock."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from statistics import median
from typing import Any

# Matroska rounds time stamps to a millisecond.
ROUNDING_S = 0.00075
MIN_GAP_S = 0.005
# Recorders stamp frames as they arrive, late and early by turns. A true gap lasts.
FRAMES_AHEAD = 24
MAX_OVERLAP_S = 1.0
MAX_BROADCAST_GAP_S = 600.0


class Timeline:
    """Maps a track's samples to its file's time stamps. It is filled in as the track is decoded.

    `lead_samples` of silence stand for the time before a track that starts late, and silence fills
    each gap. Smaller steps are only noted, since patching them would be heard as clicks.
    """

    def __init__(self) -> None:
        self.lead_samples = 0
        self._samples: list[int] = []
        self._offsets_s: list[float] = []

    def note(self, sample: int, offset_s: float) -> None:
        if not self._samples or sample > self._samples[-1]:  # Else an earlier pass noted it.
            self._offsets_s.append(offset_s)
            self._samples.append(sample)

    def offset_s(self, sample: int) -> float:
        """A sample's time stamp, less its index over the rate."""
        if not self._samples:
            return 0.0
        return self._offsets_s[max(bisect_right(self._samples, sample) - 1, 0)]


def with_gaps(
    frames: Iterable[Any], rate_hz: int, start_s: float | None, timeline: Timeline
) -> Iterator[Any]:
    """Pass on frames, and between them the length of each silence in samples, as an int.

    `start_s` is the time stamp at which the file starts, if that may be before its first frame.
    """
    level_s: float | None = None  # How late the stamps have been, for frames laid end to end.
    added = 0
    for ahead in _looking_ahead(_lateness(frames)):
        frame, at_s, late_s = ahead[0]
        gap = 0
        if level_s is None:
            level_s = late_s
            if start_s is not None:
                gap = timeline.lead_samples = max(round((late_s - start_s) * rate_hz), 0)
            timeline.note(0, late_s - gap / rate_hz)
        elif abs(late_s - level_s) > ROUNDING_S:
            coming_s = [late_s for _, _, late_s in ahead]
            step_s = min(coming_s) - level_s
            # The last frames have too few after them to tell a small gap from a late stamp.
            if step_s > (MIN_GAP_S if len(ahead) > 3 else 20 * MIN_GAP_S):
                gap = round(step_s * rate_hz)
                level_s += gap / rate_hz
            elif len(ahead) > 3 and abs(median(coming_s) - level_s) > ROUNDING_S:
                level_s = median(coming_s)
                timeline.note(round(at_s * rate_hz) + added, level_s - added / rate_hz)
        if gap:
            added += gap
            yield gap
        yield frame


def _lateness(frames: Iterable[Any]) -> Iterator[tuple[Any, float, float]]:
    """Each frame, the length of those before it, and its time stamp less that length."""
    at_s, late_s, restarts_s = 0.0, None, 0.0
    for frame in frames:
        if (stamp_s := frame.time) is not None:
            now_s = stamp_s + restarts_s - at_s
            if late_s is not None and now_s < late_s - MAX_OVERLAP_S:  # Two files were joined.
                restarts_s += late_s - now_s
            else:
                late_s = now_s
        yield frame, at_s, late_s or 0.0
        at_s += frame.samples / frame.sample_rate


def _looking_ahead(items: Iterable[Any]) -> Iterator[deque[Any]]:
    ahead: deque[Any] = deque()
    for item in items:
        ahead.append(item)
        if len(ahead) > FRAMES_AHEAD:
            yield ahead
            ahead.popleft()
    while ahead:
        yield ahead
        ahead.popleft()


def without_restarts(packets: Iterable[Any]) -> Iterator[Any]:
    """Make a broadcast's time stamps run on where they start anew, alike for all its streams."""
    shifts_s, end_s = [0.0], 0.0
    last: dict[int, tuple[int, float]] = {}  # Each stream's part of the file, and its stamp.
    for packet in packets:
        if packet.dts is not None and packet.pts is not None:
            tick_s = float(packet.time_base)
            stamp_s = packet.dts * tick_s
            part, before_s = last.get(packet.stream_index, (len(shifts_s) - 1, stamp_s))
            if packet.stream.type not in ("audio", "video"):  # Their packets are far apart.
                part = len(shifts_s) - 1
            elif not -MAX_OVERLAP_S / 2 < stamp_s - before_s < MAX_BROADCAST_GAP_S:
                part += 1
                if part == len(shifts_s):
                    # The other streams may start a little before this one.
                    spare_s = MAX_OVERLAP_S / 4 if len(last) > 1 else 0
                    shifts_s.append(end_s + spare_s - stamp_s)
            last[packet.stream_index] = part, stamp_s
            shift = round(shifts_s[part] / tick_s)
            packet.dts, packet.pts = packet.dts + shift, packet.pts + shift
            end_s = max(end_s, (packet.pts + (packet.duration or 0)) * tick_s)
        yield packet
