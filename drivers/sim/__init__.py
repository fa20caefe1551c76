"""The simulated rig. `drivers.sim.virtual` offers one as a serial port and a camera URL."""

from drivers.sim.block import Block
from drivers.sim.camera import CameraFault, SimCamera
from drivers.sim.mechanics import Ink
from drivers.sim.moves import Moves
from drivers.sim.pastes import PASTES, Paste, random_paste
from drivers.sim.ranges import SimulatorError
from drivers.sim.regimes import steady_regime
from drivers.sim.rig import SimRig
from drivers.sim.settings import RigSettings, SimCameraSettings

__all__ = [
    "PASTES",
    "Block",
    "CameraFault",
    "Ink",
    "Moves",
    "Paste",
    "RigSettings",
    "SimCamera",
    "SimCameraSettings",
    "SimRig",
    "SimulatorError",
    "random_paste",
    "steady_regime",
]
