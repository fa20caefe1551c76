"""The GP on what the flow model misses, over the recent actions, the contexts and the model's own output."""

import numpy as np

from optimizer.flow import parameters as p
from optimizer.flow.dynamics import AREA, CLOCK, advance, new_trace, observe
from optimizer.flow.fitting import Fit
from optimizer.flow.model import MAX_INDUCING_POINTS, Residual
from optimizer.flow.timeline import DWELL, Timeline
from optimizer.gp import Hyperparameters, SparsePosterior, fit_hyperparameters
from optimizer.printing import Floats

MAX_CORRECTION = 0.25  # of the target width, so that a poor GP cannot ask for a wild plan
FIT_ROWS, FIT_ITERATIONS = 128, 15
AMPLITUDES = (1e-3, 0.03, 0.1, 0.3, 1.0, 3.0)


def area_and_features(values: Floats, timeline: Timeline, amounts: Floats) -> tuple[Floats, Floats]:
    """The flow model's cross-sections (T,), and the GP's inputs (T, FEATURES), each of about unit range."""
    moves, path, segments = timeline.moves, timeline.path, timeline.segments
    trace = new_trace(values, moves)
    advance(values, moves, amounts, trace, 0, len(amounts))
    area_mm2 = observe(values, moves, trace, 0, len(amounts))[segments, AREA]
    clock_s = trace[moves.first_tick, CLOCK]
    pushed_ul = np.append(0.0, np.cumsum(np.where(moves.kind == DWELL, 0.0, amounts)))
    middle_s = (clock_s[segments] + clock_s[segments + 1]) / 2
    flow = area_mm2 * path.speed_mm_s / moves.flow_ul_s

    def excess(since_s: float, until_s: float) -> Floats:
        """How much harder the plunger pushed in a window than the paste now flows."""
        since, until = (
            np.interp(middle_s - values[p.DEAD_TIME] + s, clock_s, pushed_ul) for s in (since_s, until_s)
        )
        return np.arcsinh(
            np.exp(values[p.GAIN]) * (until - since) / (until_s - since_s) / moves.flow_ul_s - flow
        )

    turn = np.minimum(1.0, 1 - np.cos(path.turn_rad))
    features = [
        np.sqrt(np.maximum(area_mm2, 0) / moves.area_mm2),
        excess(-0.15, 0.15) / 3,
        excess(-0.75, -0.15) / 3,
        excess(-3.0, -0.75) / 2,
        np.exp(-timeline.from_start_mm / 1.5),
        np.exp(-(middle_s - clock_s[timeline.primes + 2][path.stroke]) / 2),
        np.exp(-timeline.to_end_mm / 1.5),
        turn,
        np.roll(turn, -1),
        np.log(path.speed_mm_s * moves.area_mm2 / moves.flow_ul_s),
    ]
    return area_mm2, np.column_stack(features)


def predict_residual(residual: Residual | None, features: Floats) -> tuple[Floats, Floats]:
    """Mean and variance, as parts of the target width."""
    if residual is None:
        return np.zeros(len(features)), np.zeros(len(features))
    kernel = Hyperparameters(np.array(residual.lengthscale), residual.variance * residual.amplitude, 1.0)
    posterior = SparsePosterior(kernel, *map(np.array, (residual.points, residual.weights, residual.root)))
    mean, variance = posterior.predict(features)
    return np.clip(mean, -MAX_CORRECTION, MAX_CORRECTION), np.minimum(variance, 1.0)


def fit_residual(fit: Fit, previous: Residual | None, rows_so_far: int) -> Residual | None:
    """One print cannot tell what repeats from what does not, so this takes two."""
    if len(fit.samples) < 2:
        return None
    features = np.concatenate(
        [
            area_and_features(fit.values(index), sample.timeline, sample.amounts)[1][sample.rows]
            for index, sample in enumerate(fit.samples)
        ]
    )
    residual = fit.residual()
    shape, fitted_rows = None, 0
    if previous:
        shape = Hyperparameters(np.array(previous.lengthscale), previous.variance, previous.noise)
        fitted_rows = previous.fitted_rows
    # Length scales move slowly, so they are refitted only when the history has grown by half.
    if not shape or not fitted_rows <= rows_so_far < 1.5 * fitted_rows:
        limit = 4 * np.quantile(np.abs(residual), 0.8)
        shape = fit_hyperparameters(
            features,
            np.clip(residual, -limit, limit),
            shape,
            max_rows=FIT_ROWS,
            max_iterations=FIT_ITERATIONS,
        )
        fitted_rows = rows_so_far
    # That fit takes the noise for white. With its real correlation, the evidence says how much repeats.
    lengthscale = np.clip(shape.lengthscale, 0.25, 1e3)
    variance, noise = (float(np.clip(each, 1e-6, 1.0)) for each in (shape.variance, shape.noise))
    kernel, unexplained = Hyperparameters(lengthscale, variance, noise), residual
    for _ in range(2):  # what seemed an outlier is none if the first pass finds that it repeats
        whiten = fit.whitener(unexplained)
        posterior = SparsePosterior.fit(features, residual, kernel, MAX_INDUCING_POINTS, whiten, AMPLITUDES)
        unexplained = residual - posterior.predict(features)[0]
    return Residual(
        lengthscale=lengthscale.tolist(),
        variance=variance,
        noise=noise,
        fitted_rows=fitted_rows,
        amplitude=posterior.hyperparameters.variance / variance,
        points=posterior.points.tolist(),
        weights=posterior.weights.tolist(),
        root=posterior.root.round(5).tolist(),
    )
