"""Judges each test line by its later part, where the flow has had time to settle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optimizer.printing import Actions, Floats, Path
from service.explore.lag import Lag, fit_lag
from service.explore.space import STANDOFF, Space, area_mm2
from service.explore.window import Line, Regime
from vision import Scoring

_JUDGED_FROM = 0.5  # of the line
_END_MM, _END_WIDTHS = 3.0, 2.0  # the reach of the blobs at a line's ends
_FEWEST_SEGMENTS = 4
_DRY_SEGMENTS = 3  # in a row, which is further than drops lie apart
_BROKEN_GAP = 0.2  # the share without ink; a bubble leaves less
_POOLED_ROUGHNESS = 0.1  # the width's usual change from one segment to the next, over its mean
_POOL_WIDTH = 2.0  # standoffs; a rough bead that is thinner is parting into drops
_SETTLED_LAGS = 3.0
_STARVED = 0.5  # of the width that the camera looked for; a thinner bead could be taken for a gap


@dataclass(frozen=True)
class PrintedPlate:
    episode: int
    settings: Floats  # (S, 3), the control line's first
    path: Path
    actions: Actions
    scoring: Scoring


@dataclass(frozen=True)
class _Reading:
    plate: PrintedPlate
    line: int
    steady: np.ndarray  # the plate's segments that are on this line, at full speed and clear of its ends
    judged: np.ndarray  # the later ones of them
    seen_ul: Floats  # on each of the plate's segments
    regime: Regime | None
    width_mm: float | None


def judge(space: Space, plates: Sequence[PrintedPlate]) -> tuple[list[Line], Lag]:
    """The test lines, and the lag that all the lines show."""
    flowing = {plate.episode for plate in plates if _inked(plate)[plate.path.stroke == 0].any()}
    readings = [_read(plate, flows_later=plate.episode + 1 in flowing) for plate in plates]
    lag = fit_lag(
        [(plate.path, plate.actions, _even_ul(own)) for plate, own in zip(plates, readings, strict=True)]
    )
    laid_ul = {plate.episode: lag.laid_ul(plate.path, plate.actions) for plate in plates}
    flat = [reading for own in readings for reading in own]
    gains = {regime: _gain([r for r in flat if r.regime == regime], laid_ul) for regime in Regime}
    reach_mm = max((p.settings[p.path.stroke[_inked(p)], STANDOFF].max(initial=0) for p in plates), default=0)
    return [_line(space, r, lag, gains[r.regime or Regime.CLEAN], reach_mm) for r in flat if r.line > 0], lag


def _inked(plate: PrintedPlate) -> np.ndarray:
    return np.array([bool(score.width_mm) for score in plate.scoring.segments])


def _read(plate: PrintedPlate, flows_later: bool) -> list[_Reading]:
    """A dry line counts as broken only between ink, since a clog and a tip full of air look the same."""
    path, scores = plate.path, plate.scoring.segments
    width_mm = np.array([score.width_mm for score in scores], dtype=float)
    gap = np.array([score.gap for score in scores])
    inked = np.maximum(1 - gap, 1e-6)
    seen_ul = inked * area_mm2(width_mm / inked, plate.settings[path.stroke, STANDOFF]) * path.length_mm
    has_ink, readings = _inked(plate), []
    for line, (speed_mm_s, _, standoff_mm) in enumerate(plate.settings):
        own = np.flatnonzero(path.stroke == line)
        along_mm = np.cumsum(path.length_mm[own]) - path.length_mm[own] / 2
        length_mm = path.length_mm[own].sum()
        ramp_mm = speed_mm_s**2 / (2 * path.acceleration_mm_s2)
        end_mm = min(max(ramp_mm, _END_MM + _END_WIDTHS * path.target_mm[own[0]]), 0.2 * length_mm)
        usable = (along_mm > end_mm) & (along_mm < length_mm - end_mm) & np.isfinite(width_mm[own])
        judged = own[usable & (along_mm > _JUDGED_FROM * length_mm - end_mm)]
        judged = judged[judged > _resumed_at(own[usable], has_ink)]
        regime = _regime(width_mm[judged], gap[judged], plate.actions.volume_ul[judged], standoff_mm)
        if regime == Regime.BROKEN:
            before, after = has_ink[: judged[-1] + 1].any(), has_ink[judged[-_DRY_SEGMENTS] :].any()
            regime = regime if before and (after or flows_later) else None
        # A small gap must not make a clean bead seem thinner.
        measured = judged[gap[judged] == 0] if regime == Regime.CLEAN else judged
        mean_mm = float(width_mm[measured].mean()) if regime else None
        readings.append(_Reading(plate, line, own[usable], judged, seen_ul, regime, mean_mm))
    return readings


def _resumed_at(places: np.ndarray, has_ink: np.ndarray) -> int:
    """Where ink followed a line's only dry stretch, or -1. One is a bubble or late flow, and no break."""
    landed = np.flatnonzero(has_ink[places])
    resumed = places[landed[np.diff(landed, prepend=-1) > _DRY_SEGMENTS]]
    return int(resumed[0]) if len(resumed) == 1 else -1


def _regime(width_mm: Floats, gap: Floats, pushed_ul: Floats, standoff_mm: float) -> Regime | None:
    if len(gap) < _FEWEST_SEGMENTS:
        return None
    whole = gap == 0
    if gap.mean() > _BROKEN_GAP or whole.sum() < _FEWEST_SEGMENTS:
        return Regime.BROKEN
    # The median, so that one blob does not make a pool.
    roughness = np.median(np.abs(np.diff(width_mm[whole]))) / width_mm[whole].mean()
    # A thin bead ripples by itself, when one motor step is much of a segment's ink.
    if roughness <= _POOLED_ROUGHNESS or roughness * pushed_ul.mean() <= np.ptp(pushed_ul):
        return Regime.CLEAN
    return Regime.POOLED if width_mm[whole].mean() > _POOL_WIDTH * standoff_mm else Regime.BROKEN


def _even_ul(readings: list[_Reading]) -> Floats:
    """The ink on each segment of a plate's clean lines, and NaN elsewhere."""
    even_ul = np.full(len(readings[0].seen_ul), np.nan)
    for reading in readings:
        if reading.regime == Regime.CLEAN:
            even_ul[reading.steady] = reading.seen_ul[reading.steady]
    return even_ul


def _gain(readings: list[_Reading], laid_ul: dict[int, Floats]) -> float:
    """How much ink the photo suggests for each µl laid. It differs between beads, drops and pools."""
    ratios = [
        seen_ul / expected_ul
        for r in readings
        if (seen_ul := r.seen_ul[r.judged].sum())
        and (expected_ul := laid_ul[r.plate.episode][r.judged].sum())
    ]
    return float(np.median(ratios)) if ratios else 1.0


def _line(space: Space, reading: _Reading, lag: Lag, gain: float, reach_mm: float) -> Line:
    """Above `reach_mm` no ink has ever landed. Below it, a line with none is one whose flow came late."""
    plate, judged, regime = reading.plate, reading.judged, reading.regime
    setting, own = plate.settings[[reading.line]], plate.path.stroke == reading.line
    (speed_mm_s, flow, standoff_mm), flow_ul_s = setting[0], space.flow_ul_s(setting)[0]
    settled = _JUDGED_FROM * plate.path.length_mm[own].sum() / speed_mm_s > _SETTLED_LAGS * lag.seconds(
        flow_ul_s
    )
    share = 1.0
    if regime and standoff_mm <= reach_mm and not settled:
        asked_ul = space.area_mm2(setting)[0] * plate.path.length_mm[judged].sum()
        share = reading.seen_ul[judged].sum() / gain / asked_ul
        if space.ideal_width_mm(setting * (1, share, 1))[0] < _STARVED * plate.path.target_mm[own][0]:
            regime = None
    return Line(
        episode=plate.episode,
        speed_mm_s=speed_mm_s,
        flow=flow,
        standoff_mm=standoff_mm,
        flow_ul_s=round(flow_ul_s, 3),
        regime=regime,
        settled=settled,
        delivered_flow=round(flow * share, 3),
        width_mm=reading.width_mm and round(reading.width_mm, 3),
    )
