"""kill -9 at random moments, database restarts and a full disk, judged from the printer's side."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.operations.ordeal import Ordeal, ordeal
from benchmarks.operations.outages import filled, small_disk, stopped
from benchmarks.operations.site import databases
from benchmarks.operations.verdict import Verdict
from benchmarks.reporting import print_table, print_target
from tests.support.postgres import Cluster

_SECOND_KILLS = 0.1  # of the crashes


def run(full: bool) -> None:
    kills, outages = (100, 6) if full else (2, 1)
    installed = databases()
    cases = [(database, "kill -9", kills) for database in installed]
    cases += [(database, "full disk", outages) for database in installed]
    cases += [(database, "database restart", outages) for database in installed[1:]]
    rows, phases, faults, moves = [], Counter[str](), 0, 0
    for seed, (database, fault, times) in enumerate(cases):
        if (result := _suffer(database, fault, times, seed)) is None:
            print(f"Not run: a full disk on {database} needs the right to mount a tmpfs.")
            continue
        trial, verdict = result
        phases += trial.phases
        faults, moves = faults + verdict.faults, moves + trial.unconfirmed_moves
        rows.append(
            [
                database,
                f"{fault} x {times}",
                trial.phases.total(),
                *vars(verdict).values(),
                trial.unconfirmed_moves,
            ]
        )
        print(f"{database}, {fault}: {verdict}", flush=True)
    outcomes = ["scored", "interrupted", "scored, then lost", "printed twice", "ink with no record"]
    outcomes += ["scored but not printed", "printed whole but not scored", "moves before confirm"]
    print()
    print_table(["database", "fault", "kills", *outcomes], rows)
    print_table(["the kill landed", "times"], phases.most_common())
    print_target("episodes lost, printed twice or wrongly recorded", faults, at_most=0)
    print_target("moves before an operator confirmed", moves, at_most=0)


def _suffer(database: str, fault: str, times: int, seed: int) -> tuple[Ordeal, Verdict] | None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="beadloop-crashes-")))
        disk = stack.enter_context(small_disk()) if fault == "full disk" else None
        if fault == "full disk" and disk is None:
            return None
        cluster = stack.enter_context(Cluster(durable=True, parent=disk)) if database == "Postgres" else None
        url = cluster.new_database() if cluster else None
        trial = stack.enter_context(
            ordeal(folder, seed, database=url, data_dir=str((disk or folder) / "data"))
        )
        if fault == "kill -9":
            while (left := times - trial.phases.total()) > 0:
                trial.crash(trial.pick_victim(), again=left > 1 and trial.random.random() < _SECOND_KILLS)
        else:
            for number in range(times):
                trial.outage(filled(disk, cluster) if disk else stopped(cluster), kill=number % 3 == 2)
        return trial, trial.verdict()
