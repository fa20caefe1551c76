"""A seeded handful of the faults in the crash benchmark."""

import pytest
from sqlalchemy import delete

from benchmarks.operations.ordeal import ordeal
from benchmarks.operations.outages import stopped
from benchmarks.operations.verdict import judge, scores_of
from service.storage.tables import ScoringRow
from tests.support.postgres import Cluster, postgres_programs

pytestmark = pytest.mark.timeout(900)


def test_kills_lose_nothing_and_move_nothing(tmp_path):
    with ordeal(tmp_path, seed=1) as trial:
        trial.crash("worker")
        trial.crash("server")
        assert (trial.verdict().faults, trial.unconfirmed_moves) == (0, 0)

        # The judge can tell.
        lab, strokes = trial.site.lab, trial.witness.strokes()
        scores = scores_of(lab)
        assert judge(lab, [*strokes, strokes[0]], scores).printed_twice == 1
        assert judge(lab, [*strokes, ((1, 1), (2, 2))], scores).unrecorded == 1
        assert judge(lab, strokes[1:], scores).scored_unprinted == 1
        with lab.db.write() as session:
            session.execute(delete(ScoringRow).filter_by(episode_id=min(scores)))
        assert judge(lab, strokes, scores).lost == 1


def test_postgres_goes_away_twice_and_the_worker_is_killed_the_second_time(tmp_path, needs):
    needs(postgres_programs(), "PostgreSQL")
    with Cluster() as cluster, ordeal(tmp_path, seed=1, database=cluster.new_database()) as trial:
        worker = trial.site.worker()
        trial.outage(stopped(cluster))
        assert trial.site.worker() == worker
        trial.outage(stopped(cluster), kill=True)
        verdict = trial.verdict()
        assert (verdict.faults, verdict.printed_unscored, trial.unconfirmed_moves) == (0, 0, 0)
