import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.treed.datasets import cross_validation, fresh
from optimizer import TreedGP
from optimizer.treed import MAX_ROWS, estimator
from optimizer.treed.kriging import Leaf

QUICK = {"chains": 2, "burn_in": 72, "draws": 10, "thin": 4, "seed": 0}


@pytest.fixture(scope="module")
def waves():
    return fresh("sin1d", 0)[0]


@pytest.fixture(scope="module")
def fitted(waves):
    return TreedGP(seed=0).fit(waves.X, waves.y)


@parametrize_with_checks([TreedGP(chains=1, burn_in=1, draws=4, thin=1, seed=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_and_survives_pickling(fitted, waves):
    pipeline = make_pipeline(StandardScaler(), TreedGP(**QUICK))
    assert cross_val_score(pipeline, waves.X, waves.y, cv=KFold(3, shuffle=True, random_state=0)).min() > 0.8
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(waves.X), fitted.predict(waves.X))


def test_many_points_are_predicted_in_chunks_with_the_same_result(fitted, waves, monkeypatch):
    def everything(X, y):
        parts = *fitted.predict(X, return_std=True), fitted.log_density(X, y), fitted.prediction_r_hat(X)
        return np.column_stack([*parts, fitted.predict_quantiles(X)])

    whole = everything(waves.X[:7], waves.y[:7])
    monkeypatch.setattr(estimator, "CHUNK", 4)
    np.testing.assert_allclose(everything(waves.X[:7], waves.y[:7]), whole, atol=1e-8)


def test_finds_the_two_regimes(fitted, waves):
    ((column, cut),) = fitted.best_tree_.splits
    left, right = fitted.best_tree_.regions
    assert column == 0 and 9 < cut < 11
    assert left.high == right.low == pytest.approx((cut,))
    assert (left.curved_inputs, right.curved_inputs) == ((0,), ())
    assert left.rows == (cut >= waves.X).sum() == 100 - right.rows
    assert str(fitted.best_tree_).splitlines()[2] == f"  no: {right.rows} rows, linear"
    assert np.sqrt(np.mean((fitted.predict(waves.X_test) - waves.truth) ** 2)) < 0.06


def test_spread_is_that_of_a_new_observation(fitted, waves):
    _, sd = fitted.predict(waves.X_test, return_std=True)
    _, function_sd = fitted.predict(waves.X_test, return_std=True, noise=False)
    assert np.median(np.sqrt(sd**2 - function_sd**2)) == pytest.approx(0.1, rel=0.2)
    low, high = fitted.predict_quantiles(waves.X_test, [0.05, 0.95]).T
    assert 0.82 < np.mean((low < waves.y_test) & (waves.y_test < high)) < 0.97


@pytest.mark.parametrize("noise", [True, False])
def test_covariance_agrees_with_spread(fitted, waves, noise):
    mean, sd = fitted.predict(waves.X_test, return_std=True, noise=noise)
    joint_mean, covariance = fitted.predict(waves.X_test, return_cov=True, noise=noise)
    np.testing.assert_allclose([joint_mean, covariance.diagonal()], [mean, sd**2], atol=1e-10)
    assert np.linalg.eigvalsh(covariance).min() > -1e-10


def test_quantiles_agree_with_the_density(fitted):
    low, high = fitted.predict_quantiles([[10.0]], [0.1, 0.7])[0]
    y = np.linspace(low, high, 200)
    density = np.exp(fitted.log_density(np.full((200, 1), 10.0), y))
    assert np.trapezoid(density, y) == pytest.approx(0.6, abs=1e-4)


def test_each_leaf_predicts_as_the_dense_gaussian_does(fitted):
    draw, data = fitted.posterior_.draws[0], fitted.posterior_.data
    points = np.array([[0.1], [0.33], [0.9]])
    for node in set(draw.tree.leaf_of):
        rows, (length, nugget) = draw.tree.leaf_of == node, draw.tree.kernel[node]
        x = np.vstack([points, data.x.T[rows]])
        basis = np.column_stack([np.ones(len(x)), x - 0.5])
        k = np.exp(-((x - x.T) ** 2) / length) if np.isfinite(length) else np.eye(len(x))
        k += draw.tree.nodes["tau2"][node] * basis @ np.linalg.inv(draw.shared.w_inverse) @ basis.T
        k = draw.tree.nodes["sigma2"][node] * (k + (nugget + 1e-8) * np.eye(len(x)))
        trend, gain = basis @ draw.shared.beta0, np.linalg.solve(k[3:, 3:], k[3:, :3]).T

        leaf = Leaf(draw, node, data, 2.0)
        mean, covariance = leaf.predict(points, joint=True)
        np.testing.assert_allclose(mean, trend[:3] + gain @ (data.y[rows] - trend[3:]), atol=1e-7)
        np.testing.assert_allclose(
            covariance + leaf.noise * np.eye(3), k[:3, :3] - gain @ k[3:, :3], atol=1e-7
        )


def test_the_two_comparisons_are_settings(waves):
    linear = TreedGP(leaf_model="linear", **QUICK).fit(waves.X, waves.y).best_tree_
    assert len(linear.regions) >= 3 and not any(region.curved_inputs for region in linear.regions)
    stationary = TreedGP(leaf_model="gp", treed=False, **QUICK).fit(waves.X, waves.y)
    assert (stationary.n_leaves_ == 1).all() and stationary.best_tree_.regions[0].curved_inputs == (0,)


def test_linear_inputs_leave_the_kernel():
    rng = np.random.default_rng(0)
    X = rng.random((80, 4))
    y = np.sin(6 * X[:, 2]) + X[:, 0] + 0.02 * rng.standard_normal(80)
    assert [region.curved_inputs for region in TreedGP(**QUICK).fit(X, y).best_tree_.regions] == [(2,)]


def test_convergence_figures_tell_agreeing_chains_from_others(fitted, waves):
    assert fitted.r_hat_ < 1.3 and np.median(fitted.prediction_r_hat(waves.X_test)) < 1.05
    hard = fresh("friedman", 0)[0]
    assert TreedGP(burn_in=1, draws=10, thin=1, seed=0).fit(hard.X, hard.y).r_hat_ > 1.5


def test_a_seed_fixes_the_fit_and_units_do_not_matter(waves):
    def predict(scale, shift, seed):
        model = TreedGP(**QUICK | {"seed": seed}).fit(waves.X * scale, waves.y * scale + shift)
        return (model.predict(waves.X_test * scale) - shift) / scale

    assert np.array_equal(predict(1, 0, 1), predict(1, 0, 1))
    assert not np.array_equal(predict(1, 0, 1), predict(1, 0, 2))
    for scale, shift in ((1e-9, 0), (1e9, 1e12)):
        assert np.sqrt(np.mean((predict(scale, shift, 1) - waves.truth) ** 2)) < 0.07


def test_a_warm_start_keeps_its_splits_when_the_range_grows(waves):
    step, early = waves.y + 3 * (waves.X[:, 0] > 10), waves.X[:, 0] < 15
    model = TreedGP(warm_start=True, **QUICK).fit(waves.X[early], step[early])
    model.set_params(burn_in=1, draws=4, thin=1).fit(waves.X, step)
    cuts = [draw.tree.nodes["cut"][draw.tree.nodes["column"] == 0] for draw in model.posterior_.draws]
    assert all(np.abs(20 * cut - 10).min() < 0.3 for cut in cuts)


def test_a_warm_start_survives_data_that_its_trees_do_not_suit(waves):
    model = TreedGP(warm_start=True, **QUICK).fit(waves.X, waves.y)
    assert (model.fit(waves.X[:12], waves.y[:12]).n_leaves_ == 1).all()
    assert np.isfinite(model.fit(np.tile(waves.X, 2), waves.y).log_posterior_).all()


def test_a_flat_region_is_predicted_flat_and_sure():
    X = np.linspace(0, 1, 80)[:, None]
    model = TreedGP(seed=0).fit(X, np.where(X[:, 0] < 0.5, 0, 2 + np.sin(12 * X[:, 0])))
    mean, sd = model.predict([[0.1], [0.3], [0.75]], return_std=True)
    np.testing.assert_allclose(mean, [0, 0, 2 + np.sin(9)], atol=1e-3)
    assert (sd > 0).all() and (sd < 0.01).all()


def test_a_few_equal_values_do_not_vouch_for_places_far_from_them():
    X = np.random.default_rng(0).random((60, 4))
    y = np.where(X[:, 0] < 0.25, 0, 1 + X[:, 1])
    _, sd = TreedGP(seed=0).fit(X, y).predict([[0.0, 1, 0, 1], X[X[:, 0].argmin()]], return_std=True)
    assert sd[0] > 0.3 and sd[1] < 0.01


def test_real_prints_with_clipped_scores_get_honest_spreads(shared_data):
    table = np.loadtxt(shared_data / "campaigns/AutoAM_dataset.csv", delimiter=",", skiprows=1)
    for split in cross_validation(table[:, :4], table[:, 4], np.arange(100) % 4):
        mean, sd = TreedGP(seed=0).fit(split.X, split.y).predict(split.X_test, return_std=True)
        assert -stats.norm.logpdf(split.y_test, mean, sd).mean() < 1


@pytest.mark.parametrize("noise_sd", [0.0, 0.1])
def test_repeated_rows(noise_sd):
    X = np.repeat(np.linspace(0, 1, 8), 12)[:, None]
    y = np.sin(5 * X[:, 0]) + noise_sd * np.random.default_rng(0).standard_normal(len(X))
    mean, sd = TreedGP(**QUICK).fit(X, y).predict(X, return_std=True)
    np.testing.assert_allclose(mean, np.sin(5 * X[:, 0]), atol=noise_sd + 1e-3)
    assert np.median(sd) == pytest.approx(noise_sd, abs=0.03)


def test_a_grid_is_interpolated_between_its_levels():
    def wave(X):
        return X[:, 1] * np.sin(6 * X[:, 0])  # exactly flat along the grid's first level

    grid = np.stack(np.meshgrid(np.linspace(0, 1, 15), np.linspace(0, 1, 4)), axis=-1).reshape(-1, 2)
    between = np.random.default_rng(0).random((200, 2))
    error = TreedGP(seed=0).fit(grid, wave(grid)).predict(between) - wave(between)
    assert np.sqrt(np.mean(error**2)) < 0.004


def test_a_binary_input_can_be_split():
    X = np.column_stack([np.linspace(0, 1, 60), np.arange(60) % 2])
    y = X[:, 1] * np.sin(20 * X[:, 0]) + 0.01 * np.random.default_rng(0).standard_normal(60)
    assert [column for column, _ in TreedGP(**QUICK).fit(X, y).best_tree_.splits] == [1]


def test_constant_columns_are_ignored(waves):
    padded = TreedGP(**QUICK).fit(np.insert(waves.X, 0, 7.0, axis=1), waves.y)
    plain = TreedGP(**QUICK).fit(waves.X, waves.y)
    assert np.array_equal(padded.predict(np.insert(waves.X, 0, -1.0, axis=1)), plain.predict(waves.X))
    assert padded.best_tree_.splits[0][0] == 1 and padded.best_tree_.regions[0].low[0] == 7


@pytest.mark.parametrize("leaf_model", ["llm", "gp", "linear"])
def test_nothing_varies(leaf_model):
    model = TreedGP(leaf_model=leaf_model, **QUICK)
    mean, sd = model.fit(np.ones((30, 2)), np.arange(30)).predict([[1, 1]], return_std=True)
    assert mean == pytest.approx(14.5, abs=1) and sd == pytest.approx(9, rel=0.3)
    mean, sd = model.fit(np.random.default_rng(0).random((30, 2)), [5] * 30).predict(
        [[0, 1]], return_std=True
    )
    assert mean == pytest.approx(5, abs=1e-3) and 0 < sd < 0.01


@pytest.mark.parametrize("rows", [1, 2, 3, 5])
def test_very_few_rows(rows):
    X = np.random.default_rng(rows).random((rows, 3))
    y = 10 + X.sum(axis=1)
    mean, sd = TreedGP(seed=0).fit(X, y).predict(np.vstack([X, [[2, 2, 2]]]), return_std=True)
    assert np.isfinite([mean, sd]).all() and (np.abs(mean[:-1] - y) < 2 * sd[:-1]).all()
    assert sd[-1] > 0.1


def test_progress_goes_to_standard_error(waves, capsys):
    TreedGP(progress=True, **QUICK).fit(waves.X, waves.y)
    shown = capsys.readouterr()
    assert "100%" in shown.err and not shown.out


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"leaf_model": "cubic"}, "leaf_model"),
        ({"power": 3}, "power"),
        ({"chains": 0}, "chains"),
        ({"split_a": 1}, "split_a"),
        ({"bounds": [[1, 0]]}, "low below high"),
        ({"bounds": [[0, 1], [0, 1]]}, "bounds for 2"),
        ({"bounds": [[0, 1], [0]]}, "pairs of numbers"),
        ({"bounds": {"speed": (0, 1)}}, "pairs of numbers"),
    ],
)
def test_bad_settings_are_named(waves, settings, cause):
    with pytest.raises(ValueError, match=cause):
        TreedGP(**settings).fit(waves.X, waves.y)


@pytest.mark.parametrize(
    ("value", "cause"), [(None, "NaN"), ("nan", "NaN"), (np.inf, "infinity"), (1e200, "Rescale")]
)
def test_a_refused_fit_names_the_cause_and_leaves_the_last_fit_whole(waves, value, cause):
    model = TreedGP(**QUICK).fit(waves.X, waves.y)
    before = model.predict(waves.X)
    with pytest.raises(ValueError, match=cause):
        model.fit(np.tile(waves.X, 2), np.array([value, *waves.y[1:]], dtype=object))
    assert np.array_equal(model.predict(waves.X), before)


def test_bad_requests_are_named(fitted):
    with pytest.raises(ValueError, match="at most 5,000 rows"):
        TreedGP().fit(np.zeros((MAX_ROWS + 1, 1)), np.zeros(MAX_ROWS + 1))
    with pytest.raises(ValueError, match="between 0 and 1"):
        fitted.predict_quantiles([[1.0]], [5, 95])
    with pytest.raises(ValueError, match="NaN"):
        fitted.log_density([[1.0]], [np.nan])


def test_torch_is_not_imported():
    code = "import sys, optimizer.sampling; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
