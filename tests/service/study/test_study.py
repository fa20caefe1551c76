import csv
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from optimizer.flow import FlowPlanner
from optimizer.printing import FitError
from service.cli import app
from service.errors import InputError
from service.study import (
    Contender,
    Step,
    Trial,
    drawn_paste,
    drawn_shape,
    paste_named,
    results_csv,
    run_trial,
    run_trials,
    shape_named,
)
from tests.support.postgres import free_port
from tests.support.processes import beadloop

LINE = Step(shape_named("width-steps"))
NOMINAL = Trial(Contender("nominal"), paste_named("caulk"), (LINE,), seed=0)
SMALL = ["--paste", "caulk", "--seeds", "1", "--episodes", "3"]


def study(*arguments):
    return CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False)


def test_the_command_writes_a_table_and_a_plot_that_are_the_same_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    done = beadloop("study", *SMALL, "--jobs", 2, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    table = (tmp_path / "study" / "study.csv").read_text()
    rows = list(csv.DictReader(table.removeprefix("\ufeff").splitlines()))
    errors_mm = {(row["planner"], int(row["print"])): float(row["error_mm"]) for row in rows}
    assert list(errors_mm) == [(planner, number) for planner in ("flow", "nominal") for number in (1, 2, 3)]
    assert errors_mm["flow", 3] < errors_mm["nominal", 3] / 4
    assert ElementTree.parse(tmp_path / "study" / "study.svg").getroot().tag.endswith("svg")

    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    ) as cluster:
        study(*SMALL, "--dask", cluster.scheduler_address, "--out", tmp_path / "cluster")
    assert (tmp_path / "cluster" / "study.csv").read_text() == table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--planner", "flwo"], "no planner 'flwo'"),
        (["--paste", "mud"], "no simulated paste 'mud'"),
        (["--shape", "absent.svg"], "absent.svg"),
        (["--shape", "huge.csv"], "mm"),
        (["--seeds", 100_000], "at most 1,000,000"),
        (["--out", "huge.csv"], "Cannot write"),
        (["--out", "earlier"], "earlier study"),
    ],
)
def test_bad_input_is_refused_before_any_trial(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "huge.csv").write_text("x,y\n0,0\n900,0\n")
    (tmp_path / "earlier").mkdir()
    (tmp_path / "earlier" / "study.csv").write_text("kept")
    with pytest.raises(InputError, match=message):
        study(*arguments)
    assert (tmp_path / "earlier" / "study.csv").read_text() == "kept"
    assert not (tmp_path / "study").exists()


def test_a_cluster_that_cannot_work_is_named(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", scheduler_port=free_port(), dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(InputError, match="has no workers"):
            run_trials([NOMINAL], dask_address=address)
    monkeypatch.setattr("service.study.running.CONNECT_S", 0.5)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        run_trials([NOMINAL], dask_address=address)


def test_the_seed_decides_a_trial():
    first, again, other = run_trials([NOMINAL, NOMINAL, replace(NOMINAL, seed=1)], jobs=1)
    assert results_csv(first) == results_csv(again)
    assert first[0].error_mm != other[0].error_mm
    assert first[0].measured_error_mm == pytest.approx(first[0].error_mm, abs=0.02)


def test_a_failed_fit_is_recorded_and_the_last_model_plans():
    class Failing(FlowPlanner):
        def learn(self, history, previous):
            if len(history) == 2:
                raise FitError("no fit")
            return super().learn(history, previous)

    results = run_trial(replace(NOMINAL, planner=Contender("own", lambda lab: Failing()), steps=(LINE,) * 3))
    assert [result.fit_failed for result in results] == [False, False, True]
    assert results[2].error_mm < results[0].error_mm / 3


def test_an_empty_syringe_is_refilled():
    results = run_trial(replace(NOMINAL, steps=(LINE,) * 3, syringe_ml=0.1))
    assert [result.load for result in results] == [0, 0, 1]
    assert results[2].fill == 1 > results[1].fill


def test_the_judged_draws_stay_as_they_were_published():
    assert [drawn_paste(number).lag_s for number in range(3)] == pytest.approx([0.7, 0.41, 0.57], abs=0.005)
    assert [len(drawn_shape(number).strokes) for number in range(6)] == [4, 4, 4, 4, 4, 4]
    assert np.ptp(np.concatenate([stroke.width_mm for stroke in drawn_shape(0).strokes])) > 0.3
