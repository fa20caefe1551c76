"""What the camera should see, how sure that is, and where the plunger's limits are to blame."""

import numpy as np

from optimizer.flow import parameters as p
from optimizer.flow.dynamics import simulate
from optimizer.flow.fitting import LOOSE_START_SD, PRINT_LAG_SD, START_SD
from optimizer.flow.model import FlowModel
from optimizer.flow.noise import edginess, white_variance
from optimizer.flow.residual import area_and_features, predict_residual
from optimizer.flow.summary import Z_90
from optimizer.flow.timeline import Timeline, area_scale_mm2, build_timeline, target_area_mm2
from optimizer.printing import Actions, Floats, Forecast, Path, Plunger, bead_width_mm

PRIOR_SCORES = 60  # the band's own scale counts as this many measurements
REACHED = 0.05  # of the target width


def values_for(model: FlowModel, plunger: Plunger) -> Floats:
    """The values of the next print from this syringe."""
    values = np.append(model.values, model.start)
    values[p.LAG] += values[p.FILL_EXPONENT] * p.fill_term(plunger.fill, model.fill)
    if plunger.load != model.load:
        values[p.START] = 0.0
    return values


def predict_area(
    model: FlowModel, timeline: Timeline, plunger: Plunger, amounts: Floats
) -> tuple[Floats, Floats]:
    """Each segment's cross-section, and the standard deviation of its measurement, in mm²."""
    values, path, noise = values_for(model, plunger), timeline.path, model.noise
    area_mm2, features = area_and_features(values, timeline, amounts)
    correction, variance = predict_residual(model.residual, features)
    refilled = plunger.load != model.load
    own = np.zeros((2, p.COUNT + 1))
    own[0, p.LAG] = np.hypot(PRINT_LAG_SD, refilled * p.LAG_REFILL)
    own[1, p.START] = LOOSE_START_SD if refilled else START_SD
    directions = np.vstack([np.pad(np.transpose(model.root), [(0, 0), (0, 1)]), own])
    nudged = simulate(values + 1e-3 * directions, timeline.moves, amounts)[:, timeline.segments]
    scale_mm2 = area_scale_mm2(path)
    variance += white_variance(noise, path.length_mm, edginess(timeline)) + noise.smooth**2
    spread = np.sum(((nudged - area_mm2) / 1e-3) ** 2, axis=0) + (noise.print_gain * area_mm2) ** 2
    inked = np.clip(4 * area_mm2 / target_area_mm2(path), 0, 1)  # no correction makes ink from nothing
    return area_mm2 + inked * correction * scale_mm2, np.sqrt(variance * scale_mm2**2 + spread)


def band_factor(scores: list[float]) -> float:
    """Standard deviations that hold 90% of the measurements, going by the forecasts of earlier prints."""
    if not scores:
        return Z_90
    seen = float(np.clip(np.quantile(scores, 0.9), Z_90 / 3, Z_90 * 3))
    return (PRIOR_SCORES * Z_90 + len(scores) * seen) / (PRIOR_SCORES + len(scores))


def make_forecast(model: FlowModel, path: Path, plunger: Plunger, actions: Actions) -> Forecast:
    timeline = build_timeline(path, plunger, model.reference)
    area_mm2, sd_mm2 = predict_area(model, timeline, plunger, timeline.as_driven(actions, plunger))
    reach_mm2 = band_factor(model.scores) * sd_mm2
    width_mm, low_mm, high_mm = (
        bead_width_mm(np.maximum(area_mm2 + side * reach_mm2, 0), path.standoff_mm) for side in (0, -1, 1)
    )
    missed = np.abs(width_mm - path.target_mm) > REACHED * path.target_mm
    dead_time_s = model.values[p.DEAD_TIME]
    return Forecast(width_mm, low_mm, high_mm, missed & _near_a_limit(path, plunger, actions, dead_time_s))


def _near_a_limit(path: Path, plunger: Plunger, actions: Actions, dead_time_s: float) -> np.ndarray:
    """Whether the plunger is at a limit at about the time that a segment's ink leaves it."""
    seconds = path.length_mm / path.speed_mm_s
    end_s = np.cumsum(seconds)
    limited = np.abs(actions.volume_ul) + plunger.step_ul > plunger.max_rate_ul_s * seconds
    first = np.searchsorted(path.stroke, np.arange(len(path.travel_s)))
    limited[first] |= np.abs(actions.prime_ul) + plunger.step_ul > plunger.max_prime_ul
    so_far = np.append(0, np.cumsum(limited))
    since = np.searchsorted(end_s, end_s - seconds - dead_time_s - 0.3)
    until = np.minimum(np.searchsorted(end_s, end_s + 0.1) + 1, len(end_s))
    return so_far[until] > so_far[since]
