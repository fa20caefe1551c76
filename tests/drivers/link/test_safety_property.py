"""Either the motors did exactly what was planned, or the print was interrupted and nothing more was sent."""

from random import Random

import pytest

from benchmarks.serial_faults.rival import UsualSender
from benchmarks.serial_faults.scenarios import CORRUPTED, SCENARIOS
from benchmarks.serial_faults.trial import faulty_print
from drivers.sim.firmware import PERSONALITIES


def verdicts(dialect, scenario, count, rival=None):
    return {
        seed: faulty_print(dialect, SCENARIOS[scenario](Random(seed)), seed, rival) for seed in range(count)
    }


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("dialect", PERSONALITIES)
def test_no_detectable_fault_gives_a_wrong_print_or_an_unflagged_stall(dialect, scenario):
    judged = {
        seed: verdict for seed, verdict in verdicts(dialect, scenario, 20).items() if not verdict.unseen
    }
    assert judged
    assert {seed: verdict for seed, verdict in judged.items() if verdict.wrong or verdict.missed_stall} == {}


def test_marlin_prints_complete_at_two_percent_corrupted_lines():
    assert sum(verdict.completed for verdict in verdicts("marlin", CORRUPTED, 100).values()) >= 99


def test_the_judge_catches_a_sender_that_doubles_moves():
    found = verdicts("marlin1", CORRUPTED, 60, UsualSender).values()
    assert any(verdict.wrong and not verdict.unseen for verdict in found)
