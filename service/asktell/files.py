"""A study's trials as a table. What is downloaded can be filled in and uploaded again."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel
from sqlalchemy.orm import Session

from service.asktell.requests import LARGEST, MAX_TRIALS, RESERVED, Result, StudyRequest
from service.asktell.store import TrialState, design_of, locked_study, tell, trials_of
from service.errors import InputError
from service.lab.lab import Lab
from service.storage.database import MAX_ID, get
from service.storage.tables import Json, StudyRow, TrialRow
from service.tables import Table, read_table, write_csv

MAX_TABLE_BYTES = 5_000_000
_ID, _STATE = RESERVED


class Upload(BaseModel, use_attribute_docstrings=True):
    done: int
    failed: int
    """Rows with no output."""
    already_stored: int
    """Rows that the study had, so that a file which has grown can be uploaded again."""
    still_pending: int
    """Rows of trials that were asked for, and have no output yet."""
    unused_columns: list[str]


def trials_csv(session: Session, study_id: int) -> str:
    design = design_of(get(session, StudyRow, study_id))
    names = [*design.input_names, *design.outputs]
    rows = (
        [trial.id, trial.state, *map((trial.inputs | (trial.outputs or {})).get, names)]
        for trial in trials_of(session, study_id)
    )
    return write_csv([*RESERVED, *names], rows)


def upload(lab: Lab, study_id: int, data: bytes, actor: str) -> Upload:
    if len(data) > MAX_TABLE_BYTES:
        raise InputError(f"The file is over {MAX_TABLE_BYTES // 10**6} MB, which is the limit.")
    with lab.db.read() as session:
        design = design_of(get(session, StudyRow, study_id))
    table = read_table(data, [*design.input_names, *design.outputs], RESERVED)
    if len(table) > MAX_TRIALS:
        raise InputError(
            f"The table has {len(table):,} rows, and a study holds at most {MAX_TRIALS:,} trials."
        )
    rows = _results(design, table)
    with lab.db.write() as session:
        locked_study(session, study_id)
        stored = trials_of(session, study_id)
        over = {trial.id for trial in stored if trial.state != TrialState.PENDING}
        new = _without(stored, rows)
        told = tell(session, study_id, [*new.values()], actor, [f"Line {line}" for line in new])
    trials = {trial for trial in told if trial.id not in over}
    states = Counter(trial.state for trial in trials)
    return Upload(
        done=states[TrialState.DONE],
        failed=states[TrialState.FAILED],
        already_stored=len(rows) - len(trials),
        still_pending=len(table) - len(rows),
        unused_columns=[*table.unused],
    )


def _results(design: StudyRequest, table: Table) -> dict[int, Result]:
    """By line. An asked trial with no output stays pending, unless its state says that it failed."""
    inputs, outputs = _rows(table, design.input_names, False), _rows(table, design.outputs, True)
    ids = table.numbers(_ID, allow_empty=True) if _ID in table else np.full(len(table), np.nan)
    states = [text.casefold() for text in table.text(_STATE)] if _STATE in table else [""] * len(table)
    results = {}
    if not any(states) and np.isnan(ids).all() and all(set(row.values()) == {None} for row in outputs):
        raise InputError(
            f"No row has a value for {' or '.join(design.outputs)}. If every run failed, "
            f"say so in a column called {_STATE}."
        )
    for row, line in enumerate(table.lines):
        asked = not np.isnan(ids[row])
        if asked and not (1 <= ids[row] <= MAX_ID and ids[row].is_integer()):
            raise table.error(_ID, row, "is not a trial's number")
        if states[row] not in ("", TrialState.PENDING, TrialState.DONE, TrialState.FAILED):
            raise table.error(_STATE, row, "is none of pending, done and failed")
        empty = all(value is None for value in outputs[row].values())
        if states[row] == TrialState.FAILED and not empty:
            raise table.error(_STATE, row, "contradicts the row's outputs")
        waits = states[row] == TrialState.PENDING or (asked and states[row] != TrialState.FAILED)
        if not (empty and waits):
            trial_id = int(ids[row]) if asked else None
            results[line] = Result(trial_id=trial_id, inputs=inputs[row], outputs=outputs[row])
    return results


def _rows(table: Table, names: Iterable[str], allow_empty: bool) -> list[Json]:
    columns = {name: table.numbers(name, allow_empty=allow_empty) for name in names}
    for name, values in columns.items():
        if (huge := np.abs(values) > LARGEST).any():
            raise table.error(name, int(huge.argmax()), "is too large")
    return [
        {name: None if np.isnan(values[row]) else float(values[row]) for name, values in columns.items()}
        for row in range(len(table))
    ]


def _without(stored: Sequence[TrialRow], rows: dict[int, Result]) -> dict[int, Result]:
    """Each stored trial accounts for one row, so a run that was repeated exactly still counts twice."""
    named = {row.trial_id for row in rows.values()}
    unclaimed = Counter(_key(trial) for trial in stored if trial.id not in named)
    new = {}
    for line, row in rows.items():
        if row.trial_id is None and unclaimed[key := _key(row)]:
            unclaimed[key] -= 1
        else:
            new[line] = row
    return new


def _key(run: TrialRow | Result) -> frozenset[tuple[str, str | None]]:
    """To the digits that a spreadsheet keeps."""
    values = (run.inputs or {}) | (run.outputs or {})
    return frozenset((name, None if value is None else f"{value:.8g}") for name, value in values.items())
