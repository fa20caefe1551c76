import numpy as np
import pytest

from benchmarks import bench_covid
from benchmarks.thesis import covid, synthetic
from benchmarks.thesis.rivals import Enumeration, Greedy


@pytest.mark.parametrize("setting", [synthetic.FIXED, synthetic.CHANGING], ids=["fixed", "changing"])
@pytest.mark.parametrize(
    ("algorithm", "rival", "episodes"), [("exact", Enumeration, 25), ("greedy", Greedy, 100)]
)
def test_the_timed_rivals_make_the_same_choices(algorithm, rival, episodes, setting):
    problem = synthetic.Problem(setting, seed=0)
    ours = problem.regrets(synthetic.optimizer_for(algorithm, setting), 0, episodes)
    np.testing.assert_allclose(ours, problem.regrets(rival(), 0, episodes))
    assert ours.min() >= 0


def test_random_functions_have_the_covariance_of_the_kernel():
    sequences = np.array([[0, 0, 0, 0, 0], [2, 0, 0, 0, 0]])
    draws = [
        synthetic.Problem(synthetic.FIXED, seed).rewards(synthetic.FIXED_PATTERN, sequences)
        for seed in range(1000)
    ]
    found = np.cov(np.array(draws)[:, [0, 1, 0], [0, 0, 1]].T)[0]
    np.testing.assert_allclose(found, [1, np.exp(-4 / 8), np.exp(-75 / 8)], atol=0.12)


def test_the_small_covid_experiment_halves_the_loss_of_random_choice(shared_data):
    problem = covid.Problem(
        *covid.read_series(shared_data / "campaigns" / "cdc_covid_by_state.csv.gz"), covid.SMALL
    )
    late = [
        problem.campaign(problem.optimizer("exact", False, start), start, 100)[-20:] for start in range(3)
    ]
    assert np.mean(late) < 0.5 * problem.level_errors().mean()


def test_missing_covid_data_is_skipped_and_wrong_data_is_named(tmp_path, capsys):
    path = tmp_path / "cases.csv"
    bench_covid.run(full=False, csv=path)
    assert "Skipped" in capsys.readouterr().out
    path.write_text("submission_date,tot_cases\n10/01/2020,5\n")
    with pytest.raises(ValueError, match="tot_death"):
        covid.read_series(path)
    path.write_text("submission_date,tot_cases,tot_death\n10/01/2020,5,1\n")
    with pytest.raises(ValueError, match="every day"):
        covid.read_series(path)
