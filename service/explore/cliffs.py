"""The two cliffs between regimes: the fill below which beads break, and that above which they pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from optimizer.printing import Floats
from optimizer.probit import Probit, entropy_nats
from service.explore.space import FLOW, Space
from service.explore.window import Regime

# In logarithms of the fill:
_BLUR = 0.08  # by an uneven bed and a noisy flow
_PLACE_SD, _SLOPE_SD = 1.5, 0.3
_BEND_SDS = (0.0, 0.15, 0.5, 1.5)  # from a plane to nearly a wall
# In half-ranges of speed and standoff, from their middle:
_BUMPS, _BUMP_WIDTH = np.linspace(-1.25, 1.25, 6), 0.7
_MISJUDGED = 0.01  # of the lines, as when a bubble empties a thin one


@dataclass(frozen=True)
class Cliff:
    """A surface over speed and standoff. Fits that may bend more and less count by their evidence."""

    expected_fill: float
    fits: list[tuple[float, Probit]]

    @classmethod
    def fit(cls, space: Space, settings: Floats, above: Sequence[bool], expected_fill: float) -> Cliff:
        fill, terms = _fill(space, settings) - expected_fill, _terms(space, settings)
        slopes, fits = space.varies.sum() - 1, []
        for bend_sd in _BEND_SDS:
            prior_sd = np.full(terms.shape[1], bend_sd)
            prior_sd[: 1 + slopes] = _PLACE_SD, *[np.hypot(_SLOPE_SD, bend_sd)] * slopes
            fits.append(Probit.fit(fill, terms, np.array(above), prior_sd, _BLUR, _MISJUDGED))
        return cls(expected_fill, list(zip(softmax([fit.log_evidence for fit in fits]), fits, strict=True)))

    def distance(self, fill: Floats, terms: Floats) -> Floats:
        return fill - self.expected_fill - terms @ sum(share * fit.weights for share, fit in self.fits)

    def chance_above(self, fill: Floats, terms: Floats) -> Floats:
        return np.sum(
            [share * fit.chance_above(fill - self.expected_fill, terms) for share, fit in self.fits], 0
        )

    def information_nats(self, fill: Floats, terms: Floats) -> Floats:
        blur = sum(share * fit.blur_nats(fill - self.expected_fill, terms) for share, fit in self.fits)
        return np.maximum(entropy_nats(self.chance_above(fill, terms)) - blur, 0)


class Cliffs:
    """Until a regime has been seen, its cliff is expected at that end of the ranges."""

    def __init__(self, space: Space, settings: Floats, regimes: Sequence[Regime]) -> None:
        self.space, ends = space, _fill(space, space.corners)
        self._cliffs = (
            Cliff.fit(space, settings, [regime != Regime.BROKEN for regime in regimes], ends.min()),
            Cliff.fit(space, settings, [regime == Regime.POOLED for regime in regimes], ends.max()),
        )

    def chances_above(self, settings: Floats) -> Floats:
        """(n, 2): that a line would not break, and that it would pool."""
        place = self._place(settings)
        return np.column_stack([cliff.chance_above(*place) for cliff in self._cliffs])

    def information_nats(self, settings: Floats) -> Floats:
        """What a line would tell. That is little where a cliff is well known, though it may go either way."""
        place = self._place(settings)
        return np.sum([cliff.information_nats(*place) for cliff in self._cliffs], axis=0)

    def features(self, settings: Floats) -> Floats:
        """A tree cuts along axes, so the fill gives way to each cliff's distance, stretched near it."""
        place = self._place(settings)
        across = [np.arctan(cliff.distance(*place)) for cliff in self._cliffs]
        return np.column_stack([*across, _along(self.space, settings)])

    def _place(self, settings: Floats) -> tuple[Floats, Floats]:
        return _fill(self.space, settings), _terms(self.space, settings)


def _fill(space: Space, settings: Floats) -> Floats:
    return space.features(settings)[:, space.varies[:FLOW].sum()]


def _along(space: Space, settings: Floats) -> Floats:
    """Those of the speed and the standoff that vary, from the middle of their ranges."""
    centred = space.features(settings) - space.feature_bounds.mean(axis=1)
    return np.delete(centred, space.varies[:FLOW].sum(), axis=1)


def _terms(space: Space, settings: Floats) -> Floats:
    """A constant, the slopes, and overlapping bumps that bend a cliff as a Gaussian process would."""
    along = _along(space, settings)
    centres = np.array(list(product(_BUMPS, repeat=along.shape[1])))
    unit = along / _along(space, space.corners).max(axis=0)
    bumps = np.exp(-cdist(unit, centres, "sqeuclidean") / _BUMP_WIDTH**2)
    return np.column_stack([np.ones(len(settings)), along, bumps / np.linalg.norm(bumps, axis=1)[:, None]])
