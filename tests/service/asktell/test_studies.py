"""Ask/tell studies over REST."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from copy import copy

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from service.asktell.requests import MAX_TRIALS

RUN = {"heat": 100, "minutes": 30}


def unit(trials):
    return (np.array([[t["inputs"]["heat"], t["inputs"]["minutes"]] for t in trials]) - (20, 1)) / (180, 59)


def run_rounds(study, experiment, counts):
    """The last round's trials."""
    for count in counts:
        trials = study.ask(count)
        told = study.tell(*({"trial_id": t["id"], "outputs": experiment(**t["inputs"])} for t in trials))
        assert told.status_code == 200, told.text
    return trials


def test_several_outputs_are_learned_and_failures_are_avoided(new_study, serve, database):
    def oven(heat, minutes):
        if heat > 160:
            return None
        return {"strength": np.sin(heat / 40), "mass": 5000 - 20 * minutes if minutes > 5 else None}

    study = new_study(database, outputs=["strength", "mass", "colour"])
    first = run_rounds(study, oven, [24])
    burnt = np.array([trial["inputs"]["heat"] > 160 for trial in first])
    assert study.counts() == {"done": (~burnt).sum(), "failed": burnt.sum()}
    nearest = cdist(unit(study.ask(12)), unit(first)).argmin(axis=1)
    assert not burnt[nearest].any()

    study.client = serve(database)  # the database is all the state there is
    (found,) = study.predict(RUN)
    assert found["mean"] == {
        "strength": pytest.approx(np.sin(2.5), abs=0.05),
        "mass": pytest.approx(4400, abs=10),
        "colour": None,
    }
    assert 0 < found["sd"]["strength"] < 0.2


def test_expected_improvement_finds_a_minimum_on_a_log_scale(new_study):
    inputs = [{"name": "dose", "low": 0.001, "high": 1000, "log": True}]
    study = new_study(inputs=inputs, criterion="ei", maximize=False)
    last = run_rounds(study, lambda dose: {"strength": np.log10(dose / 0.05) ** 2}, [10, 2])
    assert last[0]["inputs"]["dose"] == pytest.approx(0.05, rel=0.4)


def test_asks_at_once_through_two_servers_keep_apart(new_study, serve, database, monkeypatch):
    monkeypatch.setattr("service.asktell.sampling._asking", nullcontext())  # as in separate processes
    first = new_study(database)
    second = copy(first)
    second.client = serve(database)
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda study: study.ask(1), [first, second] * 2))
    assert first.counts() == {"pending": 4}
    assert pdist(unit([trial for batch in batches for trial in batch])).min() > 0.1


def test_a_model_keeps_away_from_pending_trials_but_not_from_cancelled_ones(new_study, database):
    study = new_study(database)
    run_rounds(study, lambda heat, minutes: {"strength": np.sin(heat / 20) * np.cos(minutes / 9)}, [14])
    first, second = study.ask(2), study.ask(2)
    assert cdist(unit(first), unit(second)).min() > 0.05
    for trial in first + second:
        assert study.post(f"trials/{trial['id']}/cancel").json()["state"] == "cancelled"
    assert [trial["inputs"] for trial in study.ask(2)] == [trial["inputs"] for trial in first]
    assert study.counts() == {"done": 14, "cancelled": 4, "pending": 2}
    pending = study.client.get(f"{study.url}/trials", params={"state": "pending"}).json()["items"]
    assert [trial["outputs"] for trial in pending] == [None, None]


def test_a_result_is_stored_once_and_a_batch_whole_or_not_at_all(new_study, database):
    study = new_study(database)
    one, two = ({"trial_id": trial["id"], "outputs": {"strength": 1.5}} for trial in study.ask(2))
    refused = study.tell(one, two | {"outputs": {"strenght": 2}})
    assert "Result 2: This study has no output 'strenght'" in refused.text
    assert study.counts() == {"pending": 2}

    assert study.tell(one | {"inputs": {"heat": 99}}).json()[0]["inputs"]["heat"] == 99
    assert study.tell(one).status_code == 200
    assert study.tell(one | {"outputs": {"strength": 2}}).status_code == 409
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda value: study.tell(two | {"outputs": {"strength": value}}), range(4))
        assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]

    other = new_study(database)
    assert other.tell(one).status_code == 404
    assert other.post(f"trials/{one['trial_id']}/cancel").status_code == 404
    assert study.counts() == {"done": 2}


def test_a_cancelled_result_leaves_the_model(new_study):
    study = new_study()
    good = [
        {"inputs": RUN | {"heat": heat}, "outputs": {"strength": heat / 100}} for heat in range(20, 200, 15)
    ]
    wrong = study.tell(*good, {"inputs": RUN, "outputs": {"strength": 1000}}).json()[-1]
    assert study.predict(RUN)[0]["mean"]["strength"] > 10
    study.post(f"trials/{wrong['id']}/cancel")
    assert study.predict(RUN)[0]["mean"]["strength"] == pytest.approx(1, abs=0.02)


def test_bad_requests_name_their_cause(new_study):
    study = new_study()
    design = study.client.get(study.url).json()["request"]
    heat = {"name": "heat", "low": 0, "high": 1}
    for changes, cause in [
        ({"inputs": [heat | {"high": 0}]}, "clearly above"),
        ({"inputs": [heat | {"log": True}]}, "log scale"),
        ({"outputs": ["Heat"]}, "too alike"),
        ({"outputs": ["trial id"]}, "too alike"),
        ({"outputs": ["?"]}, "a letter or a digit"),
    ]:
        assert cause in study.client.post("/api/studies", json=design | changes).text
    for result, cause in [
        ({"outputs": {"strength": 1}}, "give trial_id"),
        ({"inputs": {"heat": 50}, "outputs": None}, "'minutes' is missing"),
        ({"inputs": RUN | {"minutes": 36000}, "outputs": None}, "Check its unit"),
        ({"inputs": RUN, "outputs": {"strength": True}}, "valid number"),
    ]:
        assert cause in study.tell(result).text
    assert "no results" in study.post("predict", points=[RUN]).text
    assert study.tell(*[{"inputs": RUN, "outputs": None}] * MAX_TRIALS).status_code == 200
    assert "at most 2,000 trials" in study.post("ask").text
    assert study.counts() == {"failed": MAX_TRIALS}
