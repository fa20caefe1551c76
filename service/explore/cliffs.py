"""Coordinates that follow the cliffs between regimes. A tree cuts along axes, and a cliff rarely lies so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from optimizer.printing import Floats
from service.explore.space import FLOW, Space
from service.explore.window import Regime

_SHARPNESS = 15.0  # the odds change by e for every 7% of fill, which is about what an uneven bed blurs
_PLACE_SD, _SLOPE_SD = 3.0, 0.5  # of the priors, in logarithms
# A treed GP's priors are in shares of its box, and a regime reaches much further along a cliff than across.
_ALONG = 4.0


@dataclass(frozen=True)
class Cliffs:
    """Two planes in `Space.features`: the fill below which beads break, and that above which they pool."""

    space: Space
    planes: Floats  # (2, k): the fill at the middle of the ranges, then its slope along each other feature

    @classmethod
    def fit(cls, space: Space, settings: Floats, regimes: Sequence[Regime]) -> Cliffs:
        """Until a regime has been seen, its cliff lies at that end of the ranges."""
        fill, terms = _split(space, settings)
        lowest, highest = np.sort(_split(space, space.corners)[0])[[0, -1]]
        above_broken = np.array([regime != Regime.BROKEN for regime in regimes])
        above_pooled = np.array([regime == Regime.POOLED for regime in regimes])
        planes = [_plane(fill, terms, above_broken, lowest), _plane(fill, terms, above_pooled, highest)]
        return cls(space, np.array(planes))

    def features(self, settings: Floats) -> Floats:
        """The fill gives way to its distance from each cliff, which is stretched near the cliff."""
        fill, terms = _split(self.space, settings)
        across = np.arctan(fill[:, None] - terms @ self.planes.T)
        return np.column_stack([across, terms[:, 1:]])

    @property
    def bounds(self) -> Floats:
        corners = self.features(self.space.corners)
        bounds = np.column_stack([corners.min(axis=0), corners.max(axis=0)])
        bounds[len(self.planes) :] *= _ALONG
        return bounds


def _split(space: Space, settings: Floats) -> tuple[Floats, Floats]:
    """The fill, and a constant beside the other features."""
    features, place = space.features(settings), int(space.varies[:FLOW].sum())
    others = np.delete(features - space.feature_bounds.mean(axis=1), place, axis=1)
    return features[:, place], np.column_stack([np.ones(len(settings)), others])


def _plane(fill: Floats, terms: Floats, above: np.ndarray, expected_fill: float) -> Floats:
    """Logistic regression, whose prior is a level plane."""
    prior, sd = np.zeros(terms.shape[1]), np.full(terms.shape[1], _SLOPE_SD)
    prior[0], sd[0] = expected_fill, _PLACE_SD
    side = _SHARPNESS * np.where(above, 1, -1)

    def cost(plane: Floats) -> tuple[float, Floats]:
        margin, off = side * (fill - terms @ plane), (plane - prior) / sd
        return np.logaddexp(0, -margin).sum() + off @ off / 2, (side * expit(-margin)) @ terms + off / sd

    return minimize(cost, prior, jac=True).x
