"""Tries actions on the true plant without printing, for rivals that are tuned on it."""

import numpy as np

from drivers.gcode import travel_to
from drivers.sim import Moves
from drivers.sim.moves import END, START
from optimizer.printing import Actions, Floats, Path, Plunger
from service.printer.hardware import SimulatedHardware
from service.printer.printer import Printer
from service.study import SimulatedLab


class Rehearsal:
    """The lab's next print, on noiseless copies of its rig in their present state, bed height included."""

    def __init__(self, lab: SimulatedLab) -> None:
        self.rig, self.track = lab.rig, lab.job.track(lab.origin_mm)
        path, machine = lab.job.path, lab.printer.profile.machine
        self.ul_per_mm, strokes = machine.ul_per_mm, np.ones(len(path.travel_s))
        # The firmware plans the motion once, for actions in which every move pushes and so can be found.
        prime_ul = 20 * machine.step_ul * strokes
        template = Actions(np.full(len(path.stroke), machine.step_ul), prime_ul, 0.1 * strokes, prime_ul)
        twin = lab.rig.twin()
        printer = Printer(SimulatedHardware(lab.printer.profile.settings, twin))
        printer.connect()
        printer.home()
        printer.run(travel_to(machine, *lab.rig.mechanics.nozzle_mm))
        with twin.recording() as recorded:
            printer.run(lab.job.program(template, lab.origin_mm))
        self.moves = Moves.of(recorded)
        pushing = np.flatnonzero(self.moves.plunger_mm)
        pushing = pushing[len(pushing) - len(path.stroke) - 2 * len(strokes) :]  # after the purge
        standing = (self.moves.table[pushing, START] == self.moves.table[pushing, END]).all(axis=1)
        self.segments, (self.primes, self.retracts) = pushing[~standing], pushing[standing].reshape(-1, 2).T
        self.dwells = self.primes + 1
        if len(self.segments) != len(path.stroke) or not np.isnan(self.moves.start_mm[self.dwells]).all():
            raise RuntimeError("The recorded moves do not match the print.")
        self.prime_rate_ul_s = lab.plunger.prime_rate_ul_s

    def errors_mm(self, actions: Actions) -> Floats:
        """True width less target, with nothing rounded."""
        plunger_mm, duration_s = self.moves.plunger_mm, self.moves.duration_s
        plunger_mm[self.segments] = actions.volume_ul / self.ul_per_mm
        for rows, pushed_ul in ((self.primes, actions.prime_ul), (self.retracts, -actions.retract_ul)):
            plunger_mm[rows] = pushed_ul / self.ul_per_mm
            duration_s[rows] = np.abs(pushed_ul) / self.prime_rate_ul_s + 1e-3
        duration_s[self.dwells] = actions.dwell_s
        twin = self.rig.twin()
        twin.replay(self.moves.with_plunger(plunger_mm, duration_s))
        return twin.true_widths(self.track.start_mm, self.track.end_mm) - self.track.target_mm


def within_limits(actions: Actions, path: Path, plunger: Plunger) -> Actions:
    """What a segment cannot push is carried to the next of its stroke."""
    most_ul = plunger.max_rate_ul_s * path.length_mm / path.speed_mm_s
    volume_ul, retract_ul = actions.volume_ul.copy(), actions.retract_ul.copy()
    while len(over := np.flatnonzero(np.abs(volume_ul) > most_ul)):
        index = over[0]
        allowed_ul = np.sign(volume_ul[index]) * most_ul[index]
        excess_ul, volume_ul[index] = volume_ul[index] - allowed_ul, allowed_ul
        if index + 1 < len(volume_ul) and path.stroke[index + 1] == path.stroke[index]:
            volume_ul[index + 1] += excess_ul
        else:
            retract_ul[path.stroke[index]] -= excess_ul
    prime_ul, retract_ul = np.clip(
        [actions.prime_ul, retract_ul], -plunger.max_prime_ul, plunger.max_prime_ul
    )
    return Actions(volume_ul, prime_ul, actions.dwell_s, retract_ul)
