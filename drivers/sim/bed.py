"""The bed's surface, and the ink on it, kept as outlines and indexed by place."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from drivers.sim import outline
from drivers.sim.moves import Floats
from drivers.sim.pastes import Paste
from drivers.sim.physics import BEGINS, VOLUME
from drivers.sim.settings import RigSettings

CELL_MM = 32.0
TRACE_UL = 1e-4  # a pass that laid less leaves no mark
OUTLINE_TOLERANCE_MM = 0.0007


def surface_heights_mm(settings: RigSettings, rng: np.random.Generator) -> Floats:
    """A square grid over the bed: its plane, plus waves 60 to 200 mm long."""
    x0, y0, x1, y1 = settings.bed_mm
    side = np.linspace(-0.5, 0.5, 65)
    x, y = np.meshgrid(side * (x1 - x0), side * (y1 - y0))
    waves = np.zeros_like(x)
    for length_mm, heading, phase in rng.uniform((60, 0, 0), (200, math.tau, math.tau), (4, 3)):
        waves += np.sin(math.tau * (x * math.cos(heading) + y * math.sin(heading)) / length_mm + phase)
    plane = settings.bed_z_mm + settings.bed_tilt[0] * x + settings.bed_tilt[1] * y
    return plane + settings.unevenness_mm * waves / np.abs(waves).max()


@dataclass(frozen=True, eq=False)
class Pass:
    """The ink laid between the tip's coming down and its lifting. See `outline.settle`."""

    paste: Paste
    path: Floats
    bin_mm: float
    bead_mm: Floats
    radii_mm: Floats
    blobs: Floats

    @cached_property
    def capsules(self) -> Floats:
        """(N, 6): x, y and radius of two discs. The ink is the union of each pair's hull."""
        length_mm = self.path[-1, 2]
        centres = (np.arange(len(self.bead_mm)) + 0.5) * self.bin_mm
        discs = outline.disc_radii(self.bead_mm, self.bin_mm)
        profile = np.column_stack([centres, discs]).astype(np.float32)
        bends = cv2.approxPolyDP(profile, OUTLINE_TOLERANCE_MM, False).reshape(-1, 2)[:, 0]
        # Short capsules have tight bounding boxes, which is what rendering pays for.
        along = np.unique(np.concatenate([bends, self.path[:, 2], np.arange(0, length_mm, 2.0)]).round(5))
        nodes = self._discs(along, np.interp(along, centres, discs))
        blobs = self._discs(*self.blobs.T)
        capsules = np.vstack([np.hstack([nodes[:-1], nodes[1:]]), np.hstack([blobs, blobs])])
        return capsules[capsules[:, [2, 5]].max(axis=1) > 0.005]

    def _discs(self, along_mm: Floats, radii_mm: Floats) -> Floats:
        x, y, distance = self.path.T
        return np.column_stack([np.interp(along_mm, distance, x), np.interp(along_mm, distance, y), radii_mm])


def _cells(low_mm: Floats, high_mm: Floats) -> Iterator[tuple[int, ...]]:
    spans = zip(low_mm.tolist(), high_mm.tolist(), strict=True)
    return itertools.product(*(range(int(low // CELL_MM), int(high // CELL_MM) + 1) for low, high in spans))


class Bed:
    def __init__(self, bounds_mm: Floats) -> None:
        self._bounds_mm = bounds_mm
        self._cells: defaultdict[tuple[int, ...], list[Pass]] = defaultdict(list)
        self._wet: list[Floats] = []  # the deposits of the last pass, which may go on
        self._wet_pass: Pass | None = None

    def lay(self, deposits: Floats, paste: Paste) -> None:
        begins = np.flatnonzero(deposits[:, BEGINS]).tolist()
        for start, end in itertools.pairwise(sorted({0, *begins, len(deposits)})):
            if start in begins:
                self._wet, self._wet_pass = [], None
            self._wet.append(deposits[start:end].copy())
            self._settle(paste)

    def _settle(self, paste: Paste) -> None:
        deposits = np.concatenate(self._wet)
        if deposits[:, VOLUME].sum() < TRACE_UL:
            return
        if self._wet_pass is not None:
            for cell in self._covered_by(self._wet_pass):
                self._cells[cell].remove(self._wet_pass)
        self._wet_pass = Pass(paste, *outline.settle(deposits))
        for cell in self._covered_by(self._wet_pass):
            self._cells[cell].append(self._wet_pass)

    def _covered_by(self, ink: Pass) -> Iterator[tuple[int, ...]]:
        margin_mm = max(ink.radii_mm.max(), ink.blobs[:, 1].max(initial=0)) + outline.FOLLOWS_MM
        return self._cells_within(
            ink.path[:, :2].min(axis=0) - margin_mm, ink.path[:, :2].max(axis=0) + margin_mm
        )

    def _cells_within(self, low_mm: Floats, high_mm: Floats) -> Iterator[tuple[int, ...]]:
        near, far = self._bounds_mm[:2], self._bounds_mm[2:]
        return _cells(np.minimum(np.maximum(low_mm, near), far), np.minimum(np.maximum(high_mm, near), far))

    def passes_near(self, low_mm: Floats, high_mm: Floats) -> list[Pass]:
        """Every pass with ink in this box, and perhaps some beside it."""
        found = (self._cells.get(cell, ()) for cell in self._cells_within(low_mm, high_mm))
        return list(dict.fromkeys(itertools.chain.from_iterable(found)))

    def true_widths(self, start_mm: Floats, end_mm: Floats) -> Floats:
        widths = np.zeros(len(start_mm))
        if len(start_mm):
            for ink in self.passes_near(start_mm.min(axis=0), start_mm.max(axis=0)):
                followed = outline.mean_widths(ink.path, ink.bin_mm, ink.radii_mm, start_mm, end_mm)
                np.maximum(widths, followed, out=widths)
        return widths
