"""Simulated printer firmware: bytes in, replies out, and motion handed to the mechanics."""

from drivers.sim.firmware.faults import Event, Faults
from drivers.sim.firmware.firmware import SimFirmware
from drivers.sim.firmware.personalities import PERSONALITIES

__all__ = ["PERSONALITIES", "Event", "Faults", "SimFirmware"]
