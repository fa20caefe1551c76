"""Adaptive sampling against a grid, on the stand-in for the slides' rocket booster."""

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from benchmarks.reporting import print_table, print_target
from benchmarks.treed import plots
from benchmarks.treed.functions import BOOSTER_BOUNDS, BOOSTER_OUTPUTS, booster
from optimizer import TreedGP
from optimizer.sampling import AdaptiveSampler

# Each has 3,250 points. The later ones know that Mach matters most, which the sampler is not told.
GRIDS = ((26, 25, 5), (65, 10, 5), (130, 5, 5))
BATCH = 50
TEST_POINTS = np.random.default_rng(0).uniform(BOOSTER_BOUNDS[:, 0], BOOSTER_BOUNDS[:, 1], (4000, 3))


def error(predicted: np.ndarray) -> float:
    """RMSE in standard deviations of each output, averaged over the six."""
    truth = booster(TEST_POINTS)
    return float((np.sqrt(((predicted - truth) ** 2).mean(axis=0)) / truth.std(axis=0)).mean())


def grid_points(shape: tuple[int, ...]) -> tuple[list[np.ndarray], np.ndarray]:
    axes = [np.linspace(low, high, levels) for (low, high), levels in zip(BOOSTER_BOUNDS, shape, strict=True)]
    return axes, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)


def interpolated(shape: tuple[int, ...]) -> float:
    axes, points = grid_points(shape)
    values = booster(points).reshape(*shape, -1)
    methods = ("linear", "cubic")
    return min(error(RegularGridInterpolator(axes, values, method=m)(TEST_POINTS)) for m in methods)


def modelled(points: np.ndarray, **chain: int) -> float:
    fits = (TreedGP(seed=0).set_params(**chain).fit(points, values) for values in booster(points).T)
    return error(np.column_stack([fit.predict(TEST_POINTS) for fit in fits]))


def compare(full: bool) -> None:
    sampler, curve = AdaptiveSampler(BOOSTER_BOUNDS, seed=1), {}
    while len(sampler.X) < (750 if full else 150):
        X = sampler.ask(BATCH)
        sampler.tell(X, booster(X))
        if len(sampler.X) % 150 == 0:
            curve[len(sampler.X)] = error(sampler.predict(TEST_POINTS)[0])

    grids = {f"grid of {' × '.join(map(str, shape))}, interpolated": interpolated(shape) for shape in GRIDS}
    if full:
        # One short chain, since a default fit of 3,250 smooth rows takes many minutes for each output.
        points = grid_points(GRIDS[-1])[1]
        grids["the last grid, short TreedGP"] = modelled(points, chains=1, burn_in=72, draws=4, thin=1)
    print("\nA made-up stand-in for the rocket booster; RMSE in standard deviations of the outputs:\n")
    rows = [(name, 3250, value) for name, value in grids.items()]
    print_table(["design", "runs", "error"], rows + [("adaptive", *point) for point in curve.items()])
    best = min(grids.values())
    if full:
        print_target("error with 750 adaptive runs over the best grid's", curve[750] / best, at_most=1)

    figure, (surface, places, errors) = plots.panels(3)
    axes, points = grid_points((120, 30, 1))
    lift = sampler.model(0).predict(points).reshape(120, 30)
    figure.colorbar(surface.contourf(axes[0], axes[1], lift.T, 14))
    places.plot(*sampler.X[:, :2].T, "k.", markersize=2)
    labels = {"xlabel": "Mach", "ylabel": "angle of attack"}
    surface.set(title=f"Stand-in booster: fitted {BOOSTER_OUTPUTS[0]}", **labels)
    places.set(title=f"{len(sampler.X)} adaptive runs", **labels)
    levels = {"worst grid of 3,250": max(grids.values()), "best grid of 3,250": best}
    plots.draw_errors(errors, "Six outputs, standardised", {"adaptive": curve}, levels)
    plots.save(figure, "booster")
