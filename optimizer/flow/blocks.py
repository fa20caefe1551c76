"""Merges very short segments into blocks of one plunger rate, since no paste follows faster changes."""

from dataclasses import replace

import numpy as np

from optimizer.flow.timeline import Indices, target_area_mm2
from optimizer.printing import Floats, Path, bead_width_mm

BLOCK_S = 0.06
ALIKE = 0.1  # a block ends early where the target or the speed has changed by this part


class Blocks:
    def __init__(self, path: Path) -> None:
        self.length_mm, self.seconds = path.length_mm, path.length_mm / path.speed_mm_s
        self.first = _block_starts(path)
        self.block = np.searchsorted(self.first, np.arange(len(self.seconds)), side="right") - 1
        length_mm = self.total(path.length_mm)
        begins_stroke = np.diff(path.stroke[self.first], prepend=-1) > 0
        self.path = replace(
            path,
            length_mm=length_mm,
            speed_mm_s=length_mm / self.total(self.seconds),
            target_mm=bead_width_mm(self.mean(target_area_mm2(path)), path.standoff_mm),
            turn_rad=np.maximum.reduceat(np.abs(path.turn_rad), self.first) * ~begins_stroke,
            stroke=path.stroke[self.first],
        )

    def total(self, per_segment: Floats) -> Floats:
        return np.add.reduceat(per_segment, self.first)

    def mean(self, per_segment: Floats) -> Floats:
        return self.total(per_segment * self.length_mm) / self.total(self.length_mm)

    def share_out(self, volume_ul: Floats) -> Floats:
        return (volume_ul / self.total(self.seconds))[self.block] * self.seconds


def _block_starts(path: Path) -> Indices:
    starts, filled_s = [0], 0.0
    target, speed = np.log(path.target_mm).tolist(), np.log(path.speed_mm_s).tolist()
    for index, duration_s in enumerate((path.length_mm / path.speed_mm_s).tolist()):
        first = starts[-1]
        change = max(abs(target[index] - target[first]), abs(speed[index] - speed[first]))
        ends = path.stroke[index] != path.stroke[first] or max(filled_s, duration_s) >= BLOCK_S
        if index and (ends or change > ALIKE):
            starts.append(index)
            filled_s = 0.0
        filled_s += duration_s
    return np.array(starts)
