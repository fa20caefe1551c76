"""What does not repeat from print to print: white noise, smooth noise along the bead, and outliers."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.optimize import minimize

from optimizer.flow.model import Noise
from optimizer.flow.timeline import Timeline
from optimizer.printing import Floats

DEGREES = 5.0  # of the Student-t loss
OUTLIER = 3.0  # standard deviations
# Of white, smooth, smooth_mm and edge. One print can be fitted more closely than it will ever repeat.
BOUNDS = ((0.006, 1), (0.012, 1), (8, 200), (0.015, 1))
TRAVEL_MM = 10.0  # taken as the distance between strokes


def robust_loss(z: Floats) -> float:
    """Grows as z² at first, and then so slowly that a bubble cannot pull a fit."""
    return float((DEGREES + 1) * np.log1p(z**2 / DEGREES).sum())


def robust_weight(z: Floats) -> Floats:
    return (DEGREES + 1) / (DEGREES + z**2)


def position_mm(timeline: Timeline) -> Floats:
    path = timeline.path
    return np.cumsum(path.length_mm) - path.length_mm / 2 + TRAVEL_MM * path.stroke


def edginess(timeline: Timeline) -> Floats:
    """1 at a stroke's ends and beside right angles, where beads are harder to measure; 0 on a straight."""
    turn = np.minimum(1.0, 1 - np.cos(timeline.path.turn_rad))
    ends = np.exp(-np.minimum(timeline.from_start_mm, timeline.to_end_mm) / 0.6)
    return np.maximum(ends, np.maximum(turn, np.roll(turn, -1)))


def white_variance(noise: Noise, length_mm: Floats, edge: Floats) -> Floats:
    return noise.white**2 * np.clip(2 / length_mm, 0.5, 4) + noise.edge**2 * edge


@dataclass(frozen=True)
class Whitener:
    """Turns correlated residuals into independent ones of unit variance. It is a Kalman filter."""

    decay: Floats
    gain: Floats
    sd: Floats

    def __call__(self, columns: Floats) -> Floats:
        table = np.ascontiguousarray(columns).reshape(len(columns), -1)
        return _innovations(table, self.decay, self.gain, self.sd).reshape(columns.shape)


@dataclass(frozen=True)
class Spacing:
    """Where the measured segments of a run of prints lie."""

    gap_mm: Floats  # from the one before; infinite at a print's first
    length_mm: Floats
    edge: Floats

    def whitener(self, noise: Noise, residual: Floats, inflation: Floats | float = 1.0) -> Whitener:
        """Outliers among `residual` get a noise so large that they do not disturb their neighbours."""
        decay = np.exp(-self.gap_mm / noise.smooth_mm)
        white = white_variance(noise, self.length_mm, self.edge)
        gain, sd = _filter(residual / inflation, decay, white, noise.smooth**2)
        return Whitener(decay, gain, sd * inflation)

    def fit(self, residual: Floats, start: Noise) -> Noise:
        """The most likely noise, under weak priors."""
        names = ("white", "smooth", "smooth_mm", "edge")

        def logs(noise: Noise) -> Floats:
            return np.log([getattr(noise, name) for name in names])

        def noise_at(x: Floats) -> Noise:
            return start.model_copy(update=dict(zip(names, np.exp(x).tolist(), strict=True)))

        def cost(x: Floats) -> float:
            whitener = self.whitener(noise_at(x), residual)
            return (
                np.sum(whitener(residual) ** 2) + 2 * np.log(whitener.sd).sum() + 3 * np.sum((x - usual) ** 2)
            )

        usual = logs(Noise())
        bounds = np.log(BOUNDS)
        first = np.clip(logs(start), *bounds.T)
        options = {
            "initial_simplex": first + 0.4 * np.eye(5, 4, -1),
            "maxfev": 80,
            "xatol": 0.1,
            "fatol": 0.2,
        }
        return noise_at(minimize(cost, first, method="Nelder-Mead", bounds=bounds, options=options).x)


@njit(cache=True)
def _filter(residual: Floats, decay: Floats, white: Floats, smooth: float) -> tuple[Floats, Floats]:
    gain, sd = np.empty(len(decay)), np.empty(len(decay))
    level, variance = 0.0, smooth
    for row in range(len(decay)):
        level *= decay[row]
        variance = smooth + decay[row] ** 2 * (variance - smooth)
        innovation = residual[row] - level
        total = max(variance + white[row], (innovation / OUTLIER) ** 2)
        gain[row], sd[row] = variance / total, np.sqrt(total)
        level += gain[row] * innovation
        variance *= 1 - gain[row]
    return gain, sd


@njit(cache=True)
def _innovations(table: Floats, decay: Floats, gain: Floats, sd: Floats) -> Floats:
    whitened, level = np.empty(table.shape), np.zeros(table.shape[1])
    for row in range(len(table)):
        for column in range(table.shape[1]):
            innovation = table[row, column] - decay[row] * level[column]
            level[column] = decay[row] * level[column] + gain[row] * innovation
            whitened[row, column] = innovation / sd[row]
    return whitened
