"""Treed GPs of the measured lines: one of the regime, and one of a clean bead's width."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from optimizer.printing import Floats
from optimizer.sampling import AdaptiveSampler, latin_hypercube
from optimizer.treed import TreedGP
from service.explore.space import Space
from service.explore.window import Line, Regime

# The regimes lie in this order along the flow, so one number can stand for them.
_LEVELS = {Regime.BROKEN: -1.0, Regime.CLEAN: 0.0, Regime.POOLED: 1.0}
_CANDIDATES = 600
# A regime may be a small corner of the ranges, with few lines in it.
_MODEL = {"min_leaf": 4, "split_a": 0.9, "split_b": 1.0, "draws": 20}


class Map:
    def __init__(self, space: Space, lines: Sequence[Line], seed: int) -> None:
        self.space, self.seed = space, seed
        self.lines = [line for line in lines if line.regime]
        self._unjudged = _asked([line for line in lines if not line.regime])
        self._rng = np.random.default_rng([seed, len(lines)])
        self._sampler = AdaptiveSampler(space.feature_bounds, seed=seed, model=_MODEL)
        if self.lines:
            levels = [_LEVELS[line.regime] for line in self.lines if line.regime]
            self._sampler.tell(space.features(_delivered(self.lines)), levels)

    def next_settings(self, count: int, pending: Floats) -> Floats:
        """Where the map is least sure, which soon means along the cliffs between regimes."""
        candidates = self.space.at(latin_hypercube(_CANDIDATES, 3, self._rng))
        features = self.space.features(candidates)
        # Lines that told nothing count as pending, or their places would be tried for ever.
        taken = self.space.features(np.vstack([pending, self._unjudged]))
        chosen = self._sampler.ask(count, taken, among=features)
        return candidates[np.abs(chosen[:, None] - features).sum(axis=2).argmin(axis=1)]

    def chances(self, settings: Floats) -> Floats:
        """(n, 3): that a line would be broken, clean or pooled."""
        mean, sd = self._sampler.predict(self.space.features(settings))
        below = ndtr((np.array([-0.5, 0.5]) - mean[:, None]) / np.maximum(sd, 1e-9)[:, None])
        return np.diff(below, prepend=0, append=1)

    def width_mm(self, settings: Floats) -> Floats:
        """Of a clean bead."""
        spread = self._spread.predict(self.space.features(settings)) if self._spread else 0.0
        return self.space.ideal_width_mm(settings) * np.exp(spread)

    @cached_property
    def _spread(self) -> TreedGP | None:
        """The logarithm of the measured width over the ideal one."""
        lines = [line for line in self.lines if line.regime == Regime.CLEAN]
        if not lines:
            return None
        settings, widths_mm = _delivered(lines), np.array([line.width_mm for line in lines])
        spread = np.log(widths_mm / self.space.ideal_width_mm(settings))
        model = TreedGP(bounds=self.space.feature_bounds, chains=2, draws=12, seed=self.seed)
        return model.fit(self.space.features(settings), spread)


def _asked(lines: Sequence[Line]) -> Floats:
    return np.reshape([(line.speed_mm_s, line.flow, line.standoff_mm) for line in lines], (-1, 3))


def _delivered(lines: Sequence[Line]) -> Floats:
    return np.array([(line.speed_mm_s, line.delivered_flow, line.standoff_mm) for line in lines])
