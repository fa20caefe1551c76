"""A whole simulated printer: firmware, syringe, bed and camera."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from drivers.sim.block import Block
from drivers.sim.camera import SimCamera
from drivers.sim.firmware import SimFirmware
from drivers.sim.mechanics import Ink, SimMechanics
from drivers.sim.moves import Floats, Moves
from drivers.sim.pastes import Paste
from drivers.sim.ranges import SimulatorError, require_range
from drivers.sim.render import renderer_for
from drivers.sim.settings import RigSettings


class SimRig:
    """A driver sees `firmware` and `camera`. The rest is for the operator and the judge."""

    def __init__(self, settings: RigSettings, twin_of: SimRig | None = None) -> None:
        self.settings = settings
        self.mechanics: SimMechanics = twin_of.mechanics.twin() if twin_of else SimMechanics(settings)
        self._is_twin = twin_of is not None

    # Built on first use, since a twin that only replays needs neither.
    @cached_property
    def firmware(self) -> SimFirmware:
        return SimFirmware(
            self.mechanics,
            dialect=self.settings.dialect,
            realtime=self.settings.realtime and not self._is_twin,
            e_steps_per_mm=self.settings.e_steps_per_mm,
            faults=None if self._is_twin else self.settings.faults,
            seed=self.settings.seed,
        )

    @cached_property
    def camera(self) -> SimCamera:
        return SimCamera(self.settings.camera, self.mechanics, self.settings.seed)

    @property
    def paste(self) -> Paste:
        return self.mechanics.paste

    @property
    def ink(self) -> Ink:
        return self.mechanics.ink

    @property
    def bubbles(self) -> int:
        """How many have left the tip so far. A print had one if this rose during it."""
        return self.mechanics.bubbles

    def load(self, paste: Paste) -> None:
        """Mounts a full syringe of this paste."""
        self.mechanics.load(paste, self.settings.syringe_ml)

    def refill(self, ml: float | None = None) -> None:
        """Mounts a syringe holding this much of the same paste; by default a full one."""
        ml = self.settings.syringe_ml if ml is None else ml
        require_range("refill in ml", ml, 0, self.settings.syringe_ml)
        self.mechanics.load(self.paste, ml)

    def clear_bed(self) -> None:
        self.mechanics.clear_bed()

    def clog(self, clogged: bool = True) -> None:
        """Blocks the tip, or cleans it, which also lets off the pressure."""
        self.mechanics.clog(clogged)

    def force_bubble(self, after_ul: float = 0.0, volume_ul: float = 2.0) -> None:
        """A bubble reaches the tip once this much more ink has left it."""
        require_range("bubble's after_ul", after_ul, 0, 1e6)
        require_range("bubble's volume_ul", volume_ul, 0.001, 1e6)
        self.mechanics.force_bubble(after_ul, volume_ul)

    def surface_z_mm(self, x_mm: float, y_mm: float) -> float:
        """The Z at which the tip touches the bed here; minus infinity beside the bed."""
        return self.mechanics.surface_z_mm(x_mm, y_mm)

    def true_widths(self, start_mm: ArrayLike, end_mm: ArrayLike) -> Floats:
        """(T,) from two (T, 2): the mean width of the ink, blobs included, that the pass which followed
        each segment laid along it. 0 where none did, and the widest where several did."""
        starts, ends = np.array(start_mm, dtype=float, order="C"), np.array(end_mm, dtype=float, order="C")
        if starts.shape[1:] != (2,) or starts.shape != ends.shape or not np.isfinite(starts + ends).all():
            raise SimulatorError("Segments are given as two arrays of finite x and y, both of shape (T, 2).")
        return self.mechanics.true_widths(starts, ends)

    def twin(self) -> SimRig:
        """A copy in the same syringe state, over the same surface cleared of ink. It runs instantly, with
        no noise, further drift, bubbles or serial faults."""
        return SimRig(self.settings, twin_of=self)

    def warm_up(self) -> None:
        """Compiles the physics and the renderer, which on first use takes longer than a host will wait."""
        twin = self.twin()
        x, y = np.reshape(self.settings.bed_mm, (2, 2)).mean(axis=0)
        z = self.surface_z_mm(x, y) + 0.4
        twin.load(self.paste)
        twin.replay([Block((x, y, z), (x + 1, y, z), 1.0, 1, 1, 1, 500, 1.0)])
        renderer, centre_mm = renderer_for(self.settings.camera), np.array([x, y])
        picture = renderer.draw(centre_mm, twin.mechanics.passes_near(centre_mm, centre_mm), centre_mm)
        renderer.expose(picture, np.random.default_rng(0))

    def recording(self) -> AbstractContextManager[list[Block | float]]:
        """Collects the blocks, and the pauses in seconds, that the motors make inside the `with`."""
        return self.mechanics.recording()

    def replay(self, moves: Moves | Iterable[Block | float]) -> None:
        """Runs moves straight into the mechanics, past the firmware."""
        self.mechanics.replay(moves if isinstance(moves, Moves) else Moves.of(moves))
