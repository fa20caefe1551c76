"""How benchmarks time things and print their figures."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


def results_folder() -> Path:
    """Where plots and CSV files go."""
    folder = ROOT / "bench-results"
    folder.mkdir(exist_ok=True)
    return folder


def median_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, so that it can go into the docs as it is."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (_number(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |")
    print(flush=True)


def print_target(
    what: str, measured: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    met = (at_least is None or measured >= at_least) and (at_most is None or measured <= at_most)
    bounds = [
        f"{word} {bound:g}"
        for word, bound in (("at least", at_least), ("at most", at_most))
        if bound is not None
    ]
    print(f"{'met   ' if met else 'MISSED'} {what}: {_number(measured)} ({' and '.join(bounds)})", flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
