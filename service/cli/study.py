"""`beadloop study`."""

from itertools import product
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress
lazy from rich.table import Table

from service.errors import InputError
lazy from service.lab.planners import check_planner
lazy from service.study import (
    Contender,
    Result,
    Step,
    Trial,
    check_shape,
    median_errors_mm,
    paste_named,
    plot_errors,
    results_csv,
    run_trials,
    shape_named,
)

MAX_PRINTS = 1_000_000


def study(
    planners: Annotated[
        list[str] | None,
        typer.Option("--planner", help="Repeat it for each planner.", show_default="flow and nominal"),
    ] = None,
    pastes: Annotated[
        list[str] | None,
        typer.Option("--paste", help="A simulated paste or random-N.", show_default="syrup, caulk and clay"),
    ] = None,
    shapes: Annotated[
        list[str] | None,
        typer.Option("--shape", help="A file, a built-in shape or random-N.", show_default="width-steps"),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each combination.")] = 3,
    episodes: Annotated[int, typer.Option(min=1, help="Prints in each run.")] = 5,
    steps_per_mm: Annotated[int, typer.Option(min=10, max=1_000_000, help="Of the plunger's motor.")] = 1600,
    out: Annotated[Path, typer.Option(help="A folder for study.csv and study.svg.")] = Path("study"),
    jobs: Annotated[int | None, typer.Option(min=1, max=512, show_default="one for each core")] = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Compare planners in simulation: planners x pastes x shapes x seeds, camera included."""
    contenders = [Contender(check_planner(name)) for name in dict.fromkeys(planners or ["flow", "nominal"])]
    materials = [paste_named(name) for name in dict.fromkeys(pastes or ["syrup", "caulk", "clay"])]
    drawings = [check_shape(shape_named(name)) for name in dict.fromkeys(shapes or ["width-steps"])]
    prints = len(contenders) * len(materials) * len(drawings) * seeds * episodes
    if prints > MAX_PRINTS:
        raise InputError(f"That is {prints:,} prints, and a study may have at most {MAX_PRINTS:,}.")
    table, plot = out / "study.csv", out / "study.svg"
    if table.is_file():
        raise InputError(f"{table} holds an earlier study. Move it, or choose another folder with --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        table.touch()
        table.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {table}: {error.strerror}.") from error
    trials = [
        Trial(planner, paste, (Step(shape),) * episodes, seed, steps_per_mm)
        for planner, paste, shape, seed in product(contenders, materials, drawings, range(seeds))
    ]
    results = _run(trials, jobs or -1, dask, table)
    plot_errors(results, plot)
    _print_medians(results, episodes)
    typer.echo(f"Wrote {table} and {plot}")


def _run(trials: list[Trial], jobs: int, dask: str | None, table: Path) -> list[Result]:
    """The trials that finished are written even if the study is cut short."""
    results: list[Result] = []
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Trials", total=len(trials))

        def keep(prints: list[Result]) -> None:
            results.extend(prints)
            progress.advance(task)

        try:
            results = [result for prints in run_trials(trials, jobs, dask, keep) for result in prints]
        finally:
            if results:
                table.write_text(results_csv(results), encoding="utf-8", newline="")
    return results


def _print_medians(results: list[Result], episodes: int) -> None:
    medians = median_errors_mm(results)
    shown = sorted({*range(1, min(episodes, 5) + 1), episodes})
    table = Table("paste", "planner", *(f"print {n}" for n in shown), title="Median error, µm (simulated)")
    for paste, planner in sorted({(result.paste, result.planner) for result in results}):
        table.add_row(paste, planner, *(f"{1000 * medians[planner, paste, number]:.0f}" for number in shown))
    Console().print(table)
