"""Runs trials on this machine's cores or on a Dask cluster. The results are the same."""

from collections.abc import Callable, Iterator, Sequence

from joblib import Parallel, delayed

from service.errors import InputError
from service.study.trial import Result, Trial, run_trial

CONNECT_S = 10


def run_trials(
    trials: Sequence[Trial],
    jobs: int = -1,
    dask_address: str | None = None,
    on_done: Callable[[list[Result]], None] = lambda results: None,
) -> list[list[Result]]:
    """Each trial's results, in the trials' order. `on_done` gets them as they finish. -1 is all cores."""
    if dask_address is None:
        finished = Parallel(jobs, batch_size=1, return_as="generator_unordered")(
            delayed(_numbered)(index, trial) for index, trial in enumerate(trials)
        )
    else:
        finished = _on_cluster(trials, dask_address)
    results: dict[int, list[Result]] = {}
    for index, prints in finished:
        results[index] = prints
        on_done(prints)
    return [results[index] for index in range(len(trials))]


def _numbered(index: int, trial: Trial) -> tuple[int, list[Result]]:
    return index, run_trial(trial)


def _on_cluster(trials: Sequence[Trial], address: str) -> Iterator[tuple[int, list[Result]]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("A cluster needs Dask here too: pip install 'beadloop[dask]'.") from error
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            raise InputError(f"The Dask cluster at {address} has no workers.")
        futures = [client.submit(_numbered, *numbered, pure=False) for numbered in enumerate(trials)]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
