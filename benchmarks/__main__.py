"""Runs one benchmark at full size, or all of them reduced.

A benchmark is a module `bench_NAME.py` with `run(full: bool)`, which prints its figures.
"""

import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

# Every side of every comparison gets one thread. The libraries read these when first imported.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"

NAMES = [
    module.name.removeprefix("bench_").replace("_", "-")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name.startswith("bench_")
]


def main(arguments: list[str]) -> int:
    if not arguments:
        # A process each, so that one benchmark's imports and memory do not count against the next.
        runs = [subprocess.run([sys.executable, "-m", "benchmarks", name, "--reduced"]) for name in NAMES]
        return int(any(run.returncode for run in runs))
    name, full = arguments[0], "--reduced" not in arguments
    if name not in NAMES:
        sys.exit(f"No benchmark is called {name!r}. There are: {', '.join(NAMES)}.")
    print(f"\n## {name} ({'full size' if full else 'reduced'})\n", flush=True)
    import_module(f"benchmarks.bench_{name.replace('-', '_')}").run(full)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
