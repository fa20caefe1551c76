"""Cameras that give a fresh picture or a clear error."""

from drivers.cameras.base import Camera, CameraError
from drivers.cameras.sources import open_camera

__all__ = ["Camera", "CameraError", "open_camera"]
