"""The ask and tell loop."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optimizer.sampling import designs
from optimizer.sampling.criteria import CRITERIA, Belief, alm, success_weight
from optimizer.treed import MAX_ROWS, TreedGP, checked_bounds

MAX_BATCH = 500
MAX_PENDING = 1000
CANDIDATES = ("lhs", "d_optimal")
FEWEST_CANDIDATES = 400
MOST_CANDIDATES = 3 * MAX_BATCH
REFERENCE_POINTS = 400
# Ranking needs fewer draws than a final fit, and the chains go on from round to round.
MODEL_SETTINGS = {"draws": 12, "thin": 8, "warm_start": True}


class AdaptiveSampler:
    """Chooses runs by a treed GP of each output. The rows that it was told are all the state it needs.

    criterion: "alm" goes where the prediction is least sure, "alc" where a run most lowers the variance
        everywhere, and "ei" where it is expected to beat the best so far (the highest, if maximize).
    candidates: "lhs" ranks a Latin hypercube; "d_optimal" a D-optimal set in each region of the best trees.
    initial: asks fill the space until an output has this many values; by default max(10, 5 per input).
    model: settings for `TreedGP`.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        criterion: str = "alm",
        candidates: str = "lhs",
        seed: int | None = None,
        *,
        maximize: bool = True,
        initial: int | None = None,
        model: Mapping[str, Any] | None = None,
    ) -> None:
        if criterion not in CRITERIA:
            raise ValueError(f"The criterion must be one of {', '.join(CRITERIA)}, not {criterion!r}.")
        if candidates not in CANDIDATES:
            raise ValueError(f"Candidates must be one of {', '.join(CANDIDATES)}, not {candidates!r}.")
        if initial is not None and initial < 2:
            raise ValueError(f"initial must be at least 2, not {initial}.")
        self.bounds = checked_bounds(bounds)
        self.criterion, self.candidates, self.maximize = criterion, candidates, maximize
        self.initial = initial or max(10, 5 * len(self.bounds))
        self.X, self.Y = np.empty((0, len(self.bounds))), np.empty((0, 0))
        self._entropy = np.random.SeedSequence(seed).entropy
        self._settings = {**MODEL_SETTINGS, **(model or {}), "bounds": self.bounds}
        TreedGP(**self._settings)._validate_params()  # now, and not after the first runs have been paid for
        self._reference_points = REFERENCE_POINTS if criterion == "alc" else 0
        self._flat = True
        self._fits: dict[int, tuple[TreedGP, int]] = {}  # by output, with the rows that each has seen

    def tell(self, X: ArrayLike, Y: ArrayLike) -> None:
        """Adds runs. X is (n, d) and Y is (n,) or (n, outputs), with NaN for what failed."""
        points, values = self._checked(X, "X"), np.asarray(Y, dtype=float)
        if values.ndim not in (1, 2) or len(values) != len(points):
            raise ValueError(f"Y must have one row for each of the {len(points)} runs, not {values.shape}.")
        if not len(points):
            return
        table = values.reshape(len(points), -1)
        if not table.size or (len(self.Y) and table.shape[1] != self.Y.shape[1]):
            raise ValueError(f"Each run must have {self.Y.shape[1] or 'some'} outputs, not {table.shape[1]}.")
        if np.isinf(table).any():
            raise ValueError("Y holds an infinite value. Mark a failed run with NaN.")
        if len(self.X) + len(points) > MAX_ROWS:
            raise ValueError(f"A study holds at most {MAX_ROWS:,} runs.")
        if not len(self.Y):
            self.Y, self._flat = table[:0], values.ndim == 1
        self.X, self.Y = np.vstack([self.X, points]), np.vstack([self.Y, table])

    def ask(self, n: int = 1, pending: ArrayLike | None = None, among: ArrayLike | None = None) -> np.ndarray:
        """(n, d), best first. Pending runs have been started but not told; asking does not record any.

        among (m, d) are the only settings allowed, for levels or a region that is not a box.
        """
        if not isinstance(n, Integral) or not 1 <= n <= MAX_BATCH:
            raise ValueError(f"Ask for a whole number of runs from 1 to {MAX_BATCH}, not {n!r}.")
        waiting = self._unit(self._checked([] if pending is None else pending, "pending"))
        if len(waiting) > MAX_PENDING:
            raise ValueError(f"At most {MAX_PENDING:,} runs may be pending, not {len(waiting):,}.")
        rng = self._rng(len(self.X), len(waiting))
        ready = np.flatnonzero(np.isfinite(self.Y).sum(axis=0) >= self.initial)
        # An output that has never varied has no scale and shows no place to prefer.
        outputs = [int(k) for k in ready if np.nanmin(self.Y[:, k]) < np.nanmax(self.Y[:, k])]
        if among is not None:
            return self._ask_among(n, self._checked(among, "among"), waiting, outputs, rng)

        chosen = waiting[:0]
        if outputs:
            candidates = self._candidates(max(FEWEST_CANDIDATES, 3 * n), outputs, rng)
            spread = designs.latin_hypercube(self._reference_points, len(self.bounds), rng)
            chosen = candidates[self._rank(n, candidates, spread, waiting, outputs)]
        if len(chosen) < n:
            taken = np.vstack([self._unit(self.X), waiting, chosen])
            chosen = np.vstack([chosen, designs.space_filling(n - len(chosen), taken, rng)])
        return np.clip(self._natural(chosen), *self.bounds.T)

    def predict(self, X: ArrayLike, noise: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd of a new run, shaped like Y; NaN for an output that has always failed."""
        points = self._checked(X, "X")
        if not len(self.Y):
            raise ValueError("There is nothing to predict from until some runs have been told.")
        mean, sd = np.full((2, len(points), self.Y.shape[1]), np.nan)
        for k in np.flatnonzero(np.isfinite(self.Y).any(axis=0)) if len(points) else []:
            mean[:, k], sd[:, k] = self.model(int(k)).predict(points, return_std=True, noise=noise)
        return (mean[:, 0], sd[:, 0]) if self._flat else (mean, sd)

    def model(self, output: int = 0) -> TreedGP:
        """One output's model, fitted to all of its values so far."""
        if not 0 <= output < self.Y.shape[1] or np.isnan(self.Y[:, output]).all():
            raise ValueError(f"Output {output} has no values yet.")
        worked = np.isfinite(self.Y[:, output])
        model, seen = self._fits.get(output) or (TreedGP(**self._settings), 0)
        rows = int(worked.sum())
        if rows != seen:
            # A short burn-in is too little for chains that have seen under half of the rows.
            model = model if 2 * seen >= rows else TreedGP(**self._settings)
            model.set_params(seed=int(self._rng(rows, output, 1).integers(2**32)))
            self._fits[output] = model.fit(self.X[worked], self.Y[worked, output]), rows
        return model

    def _ask_among(
        self, n: int, among: np.ndarray, waiting: np.ndarray, outputs: list[int], rng: np.random.Generator
    ) -> np.ndarray:
        allowed = rng.permutation(np.unique(among, axis=0))[:MOST_CANDIDATES]
        if len(allowed) < n:
            raise ValueError(f"{n} runs were asked for, among only {len(allowed)} different settings.")
        unit = self._unit(allowed)
        chosen = self._rank(n, unit, unit[: self._reference_points], waiting, outputs) if outputs else []
        rest = np.delete(np.arange(len(unit)), chosen)
        taken = np.vstack([self._unit(self.X), waiting, unit[chosen]])
        return allowed[[*chosen, *rest[designs.farthest(n - len(chosen), unit[rest], taken)]]]

    def _rank(
        self, n: int, candidates: np.ndarray, spread: np.ndarray, waiting: np.ndarray, outputs: list[int]
    ) -> list[int]:
        """One at a time, each filled in before the next. Gives fewer if no candidate is worth anything."""
        points = np.vstack([candidates, spread, waiting])
        reference = slice(len(candidates), len(candidates) + len(spread))
        beliefs = [self._belief(k, points) for k in outputs]
        told, worked = self._unit(self.X), np.isfinite(self.Y)
        weights = np.array([success_weight(points, told[worked[:, k]], told[~worked[:, k]]) for k in outputs])
        for belief, weight in zip(beliefs, weights, strict=True):
            # Variance where no run can succeed is not worth lowering.
            belief.disregard(reference.start + np.flatnonzero(weight[reference] == 0))
            for point in range(reference.stop, len(points)):
                belief.fill(point)
        weights[:, len(candidates) :] = 0

        chosen: list[int] = []
        while len(chosen) < n:
            # Once no improvement is left to expect, the run may as well lower the variance.
            for criterion in (CRITERIA[self.criterion], alm):
                worth = (weights * [criterion(belief, reference) for belief in beliefs]).mean(axis=0)
                if worth.max() > 0:
                    break
            else:
                break
            chosen.append(int(worth.argmax()))
            weights[:, (points == points[chosen[-1]]).all(axis=1)] = 0
            for belief in beliefs:
                belief.fill(chosen[-1])
        return chosen

    def _candidates(self, n: int, outputs: list[int], rng: np.random.Generator) -> np.ndarray:
        told = self._unit(self.X)
        if self.candidates == "lhs":
            parts = [designs.latin_hypercube(n, len(self.bounds), rng)]
        else:
            regions = [region for k in outputs for region in self.model(k).best_tree_.regions]
            boxes = np.clip(self._unit(np.array([(region.low, region.high) for region in regions])), 0, 1)
            boxes = np.unique(boxes[(boxes[:, 0] < boxes[:, 1]).all(axis=1)], axis=0)
            parts = [designs.treed_d_optimal(n, told, boxes, rng)]
        if self.criterion == "ei":
            for k in outputs:
                best = np.nanargmax(self.Y[:, k] if self.maximize else -self.Y[:, k])
                parts.append(designs.around(told[best], 1 + n // 4 // len(outputs), rng))
        return np.vstack(parts)

    def _belief(self, output: int, points: np.ndarray) -> Belief:
        model, values = self.model(output), self.Y[:, output]
        scale = np.nanstd(values) * (1 if self.maximize else -1)
        mean, covariance, noise = model.predict_joint(self._natural(points))
        best = np.inf
        if self.criterion == "ei":
            # The best fitted value, since the best observed one is partly luck.
            best = (model.predict(self.X[np.isfinite(values)]) / scale).max()
        return Belief(mean / scale, covariance / scale**2, noise / scale**2, best)

    def _checked(self, X: ArrayLike, name: str) -> np.ndarray:
        points, d = np.asarray(X, dtype=float), len(self.bounds)
        if not points.size:
            return np.empty((0, d))
        if points.ndim != 2 or points.shape[1] != d:
            raise ValueError(f"{name} must have shape (runs, {d}), not {points.shape}.")
        if not np.isfinite(points).all():
            raise ValueError(f"{name} holds a missing or infinite setting.")
        return points

    def _unit(self, X: np.ndarray) -> np.ndarray:
        return (X - self.bounds[:, 0]) / np.ptp(self.bounds, axis=1)

    def _natural(self, unit: np.ndarray) -> np.ndarray:
        return self.bounds[:, 0] + unit * np.ptp(self.bounds, axis=1)

    def _rng(self, *key: int) -> np.random.Generator:
        """By the state rather than by the calls made, so that a rebuilt sampler repeats no earlier batch."""
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=key))
