"""Turns the readings at stations into one score for each segment."""

import numpy as np

from vision.reading import Readings
from vision.results import SegmentScore, Status
from vision.scene import Track
from vision.stations import STROKE_BREAK_MM, Stations, running_median

_BULGE = 1.5  # a blob is this many times the target, and this many times the bead around it
_FLAGGED = 0.2  # of a segment's length, for it to be called a gap or a blob
_MIN_READ = 0.3
_MAX_DOUBTFUL = 0.55


def summarise(
    track: Track, stations: Stations, readings: Readings, bias_mm: float
) -> tuple[SegmentScore, ...]:
    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(stations.segment, values) / counts

    counts = np.bincount(stations.segment)
    known = np.isfinite(readings.width_mm)
    seen = (mean(known) >= _MIN_READ) & (mean(readings.doubtful) <= _MAX_DOUBTFUL)
    width_mm = _fill(stations.along_mm, readings.width_mm, known)
    gap = width_mm == 0
    width_mm = np.where(gap, 0, np.maximum(width_mm - bias_mm, 0))
    bulging = width_mm > _BULGE * stations.target_mm
    if bulging.any():
        bulging &= width_mm > _BULGE * running_median(np.where(gap, np.nan, width_mm), stations.along_mm, 4.0)
    centred = np.isfinite(readings.offset_mm)
    offsets = mean(np.where(centred, readings.offset_mm, 0)) / np.maximum(mean(centred), 1e-9)
    # Point by point, so that a gap and a blob do not add up to a good segment.
    rewards = np.maximum(1 - np.sqrt(mean((width_mm / stations.target_mm - 1) ** 2)), 0)

    scores = []
    columns = (
        seen,
        track.target_mm,
        mean(width_mm),
        mean(centred),
        offsets,
        mean(gap),
        mean(bulging),
        rewards,
    )
    for is_seen, target, width, has_offset, offset, gaps, blobs, reward in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        if not is_seen:
            scores.append(SegmentScore(target_mm=target))
            continue
        status: Status = "ok" if max(gaps, blobs) < _FLAGGED else "gap" if gaps >= blobs else "blob"
        scores.append(
            SegmentScore(
                target_mm=target,
                width_mm=width,
                error_mm=width - target,
                offset_mm=offset if has_offset else None,
                gap=gaps,
                blob=blobs,
                status=status,
                reward=reward,
            )
        )
    return tuple(scores)


def _fill(along_mm: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Bridges the unknown values from their neighbours in the same stroke."""
    if not known.any():
        return np.zeros(len(values))
    filled = np.interp(along_mm, along_mm[known], values[known])
    # Another stroke is so far off that its share is a trace, which must not turn a gap into ink.
    return np.where(filled < 100 / STROKE_BREAK_MM, 0, filled)
