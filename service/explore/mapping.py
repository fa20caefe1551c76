"""Treed GPs of the measured lines: one of the regime, and one of a clean bead's width."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

from optimizer.printing import Floats
from optimizer.sampling import AdaptiveSampler, latin_hypercube
from optimizer.treed import TreedGP
from service.explore.cliffs import Cliffs
from service.explore.space import Space
from service.explore.window import Line, Regime

# The regimes lie in this order along the flow, so one number can stand for them.
_LEVELS = {Regime.BROKEN: -1.0, Regime.CLEAN: 0.0, Regime.POOLED: 1.0}
_CANDIDATES = 600
_NEIGHBOURS = 6
# A regime is flat, and may be a small corner of the ranges with few lines in it.
_MODEL = {"leaf_model": "linear", "min_leaf": 2, "split_a": 0.9, "split_b": 1.0, "draws": 10}


class Map:
    def __init__(self, space: Space, lines: Sequence[Line], seed: int) -> None:
        self.space, self.seed = space, seed
        self.lines = [line for line in lines if line.regime]
        self._unjudged = _asked([line for line in lines if not line.regime])
        self._rng = np.random.default_rng([seed, len(lines)])
        settings, regimes = delivered(self.lines), [line.regime for line in lines if line.regime]
        self._cliffs = Cliffs.fit(space, settings, regimes)
        self._sampler = AdaptiveSampler(self._cliffs.bounds, seed=seed, model=_MODEL)
        self._sampler.tell(self._cliffs.features(settings), [_LEVELS[regime] for regime in regimes])

    def next_settings(self, count: int, pending: Floats) -> Floats:
        """Where the map is least sure, which soon means along the cliffs between regimes."""
        candidates = self.space.at(latin_hypercube(_CANDIDATES, 3, self._rng))
        features = self._cliffs.features(candidates)
        # Lines that told nothing count as pending, or their places would be tried for ever.
        taken = self._cliffs.features(np.vstack([pending, self._unjudged]))
        chosen = self._sampler.ask(count, taken, among=features)
        return candidates[np.abs(chosen[:, None] - features).sum(axis=2).argmin(axis=1)]

    def chances(self, settings: Floats) -> Floats:
        """(n, 3): that a line would be broken, clean or pooled."""
        features = self._cliffs.features(settings)
        mean, sd = self._sampler.predict(features, noise=False)
        sd = np.sqrt(sd**2 + self._noise_variance(features) + 1e-12)
        below = ndtr((np.array([-0.5, 0.5]) - mean[:, None]) / sd[:, None])
        return np.diff(below, prepend=0, append=1)

    def width_mm(self, settings: Floats) -> Floats:
        """Of a clean bead."""
        spread = self._spread.predict(self.space.features(settings)) if self._spread else 0.0
        return self.space.ideal_width_mm(settings) * np.exp(spread)

    def _noise_variance(self, features: Floats) -> Floats:
        """From the nearest lines. Only those at a cliff go either way, but a leaf has one noise all over."""
        told, size = self._sampler.X, np.ptp(self._sampler.bounds, axis=1)
        ranks = np.arange(min(_NEIGHBOURS, len(told))) + 1
        return np.mean(self._misses[KDTree(told / size).query(features / size, ranks)[1]] ** 2, axis=1)

    @cached_property
    def _misses(self) -> Floats:
        return self._sampler.Y[:, 0] - self._sampler.predict(self._sampler.X)[0]

    @cached_property
    def _spread(self) -> TreedGP | None:
        """The logarithm of the measured width over the ideal one."""
        lines = [line for line in self.lines if line.regime == Regime.CLEAN]
        if not lines:
            return None
        settings, widths_mm = delivered(lines), np.array([line.width_mm for line in lines])
        spread = np.log(widths_mm / self.space.ideal_width_mm(settings))
        model = TreedGP(bounds=self.space.feature_bounds, chains=2, draws=12, seed=self.seed)
        return model.fit(self.space.features(settings), spread)


def delivered(lines: Sequence[Line]) -> Floats:
    return np.reshape([(line.speed_mm_s, line.delivered_flow, line.standoff_mm) for line in lines], (-1, 3))


def _asked(lines: Sequence[Line]) -> Floats:
    return np.reshape([(line.speed_mm_s, line.flow, line.standoff_mm) for line in lines], (-1, 3))
