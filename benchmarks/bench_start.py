"""How long commands take to start, and the first call before compiled code is cached."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.memory import peak_memory
from benchmarks.reporting import median_seconds, print_table, print_target
from tests.support.labs import write_lab_toml
from tests.support.processes import BEADLOOP, serving

_TREED = (
    "import numpy as np; from optimizer import TreedGP; x = np.linspace(0, 9, 60)[:, None]; "
    "TreedGP(seed=0).fit(x, np.sin(x[:, 0])).predict(x)"
)
_FIRST_CALLS = {
    "`beadloop demo`": [BEADLOOP, "demo"],
    "`TreedGP().fit` and `predict`, 60 rows": [sys.executable, "-c", _TREED],
}


def run(full: bool) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _starts(folder, repeats=7 if full else 3)
        if full:
            _first_calls(folder)


def _starts(folder: Path, repeats: int) -> None:
    def seconds(*command: str) -> float:
        return median_seconds(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), repeats
        )

    botorch_s = seconds(sys.executable, "-c", "import botorch")
    quick = {line: seconds(BEADLOOP, *line.split()) for line in ("--help", "shape spiral")}
    rows = [["`import botorch`", botorch_s], *([f"`beadloop {line}`", s] for line, s in quick.items())]
    rows.append(["`beadloop materials`, which opens the lab", seconds(BEADLOOP, "materials")])
    started = time.perf_counter()
    with serving(write_lab_toml(folder)):
        rows.append(["`beadloop serve`, until it answers", time.perf_counter() - started])
    print_table(["start-up", "seconds"], rows)
    for line, command_s in quick.items():
        print_target(f"beadloop {line} over importing BoTorch", command_s / botorch_s, at_most=0.5)
    print()


def _first_calls(folder: Path) -> None:
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}

    def cost(command: list[str]) -> list[float]:
        started = time.perf_counter()
        with (
            subprocess.Popen(
                command, cwd=folder, env=empty_cache, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process,
            peak_memory(process.pid) as peak_mb,
        ):
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, command)
        return [time.perf_counter() - started, peak_mb()]

    print_table(
        ["call", "first, s", "peak MB", "once cached, s", "peak MB"],
        ([what, *cost(command), *cost(command)] for what, command in _FIRST_CALLS.items()),
    )
