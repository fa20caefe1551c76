"""Compares planners on simulated pastes and shapes, through the whole loop and with no database."""

from service.study.draws import drawn_paste, drawn_shape, paste_named, shape_named
from service.study.lab import SimulatedLab, check_shape
from service.study.report import median_errors_mm, plot_errors, results_csv
from service.study.running import run_trials
from service.study.trial import Contender, Result, Step, Trial, run_trial

__all__ = [
    "Contender",
    "Result",
    "SimulatedLab",
    "Step",
    "Trial",
    "check_shape",
    "drawn_paste",
    "drawn_shape",
    "median_errors_mm",
    "paste_named",
    "plot_errors",
    "results_csv",
    "run_trial",
    "run_trials",
    "shape_named",
]
