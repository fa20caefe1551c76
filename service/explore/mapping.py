"""What the measured lines say of all settings: the regime, and a clean bead's width."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from optimizer.printing import Floats
from optimizer.sampling import AdaptiveSampler, latin_hypercube, success_weight
from optimizer.treed import TreedGP
from service.explore.cliffs import Cliffs
from service.explore.space import Space
from service.explore.window import Line, Regime

# The regimes lie in this order along the flow, so one number can stand for them.
_LEVELS = {Regime.BROKEN: -1.0, Regime.CLEAN: 0.0, Regime.POOLED: 1.0}
_LEVEL_SD = 0.15  # in place of a leaf's own noise, which comes from its few lines at a cliff
# A regime is flat, and may be a small corner of the ranges with few lines in it.
_MODEL = {"leaf_model": "linear", "min_leaf": 2, "split_a": 0.9, "split_b": 1.0, "draws": 10}
# A treed GP's priors are in shares of its box, and a regime reaches much further along a cliff than across.
_ALONG = 4.0
# Under a half, so that chains which have stuck cannot overrule cliffs that are sure.
_TREE_SHARE = 0.4
_CANDIDATES, _FREE_CANDIDATES = 3000, 400
_SHORTLIST = 6  # for each line at a cliff


class Map:
    """Smooth cliffs place a border closely. A treed GP over them finds the corners and walls they miss."""

    def __init__(self, space: Space, lines: Sequence[Line], seed: int) -> None:
        self.space, self.seed = space, seed
        self.lines = [line for line in lines if line.regime]
        self._unjudged = _asked([line for line in lines if not line.regime])
        self._rng = np.random.default_rng([seed, len(lines)])
        settings, regimes = delivered(self.lines), [line.regime for line in lines if line.regime]
        self._cliffs = Cliffs(space, settings, regimes)
        reach = self._cliffs.features(np.vstack([space.corners, self._candidates(_FREE_CANDIDATES)]))
        bounds = np.column_stack([reach.min(axis=0), reach.max(axis=0)])
        bounds[2:] *= _ALONG
        self._sampler = AdaptiveSampler(bounds, seed=seed, model=_MODEL)
        self._sampler.tell(self._cliffs.features(settings), [_LEVELS[regime] for regime in regimes])

    def next_settings(self, count: int, pending: Floats) -> Floats:
        """Where the treed GP is least sure: half of them along the cliffs, and the others anywhere."""
        at_cliffs = (count + int(self._rng.integers(2))) // 2
        chosen = self._least_sure(at_cliffs, self._telling(_SHORTLIST * at_cliffs), pending)
        free = self._least_sure(count - at_cliffs, self._candidates(_FREE_CANDIDATES), pending, chosen)
        return np.vstack([chosen, free])

    def chances(self, settings: Floats) -> Floats:
        """(n, 3): that a line would be broken, clean or pooled."""
        mean, sd = self._sampler.predict(self._cliffs.features(settings), noise=False)
        by_tree = ndtr((mean[:, None] - (-0.5, 0.5)) / np.hypot(sd, _LEVEL_SD)[:, None])
        above = _TREE_SHARE * by_tree + (1 - _TREE_SHARE) * self._cliffs.chances_above(settings)
        # Where the cliffs cross, nothing is clean.
        return np.diff(np.sort(1 - above, axis=1), prepend=0, append=1)

    def width_mm(self, settings: Floats) -> Floats:
        """Of a clean bead."""
        spread = self._spread.predict(self.space.features(settings)) if self._spread else 0.0
        return self.space.ideal_width_mm(settings) * np.exp(spread)

    def _candidates(self, count: int) -> Floats:
        return np.unique(self.space.at(latin_hypercube(count, 3, self._rng)), axis=0)

    def _telling(self, count: int) -> Floats:
        """A draw that favours the settings which would tell most of the cliffs."""
        candidates = self._candidates(_CANDIDATES)
        worth = self._cliffs.information_nats(candidates) ** 2
        if self.lines:
            worth *= success_weight(
                *map(self.space.features, (candidates, _asked(self.lines), self._unjudged))
            )
        worth += 1e-12
        return self._rng.choice(candidates, min(count, len(candidates)), replace=False, p=worth / worth.sum())

    def _least_sure(self, count: int, candidates: Floats, *pending: Floats) -> Floats:
        if not count:
            return candidates[:0]
        features = self._cliffs.features(candidates)
        # Lines that told nothing count as pending, or their places would be tried for ever.
        taken = self._cliffs.features(np.vstack([*pending, self._unjudged]))
        # Narrow ranges may hold fewer settings than a plate has lines, and then they repeat.
        chosen = self._sampler.ask(min(count, len(candidates)), taken, among=features)
        return candidates[np.resize(cdist(chosen, features).argmin(axis=1), count)]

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
