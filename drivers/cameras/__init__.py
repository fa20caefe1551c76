"""Cameras that give a fresh picture or a clear error."""

from drivers.cameras.base import Camera, CameraError
from drivers.cameras.sources import list_cameras, open_camera

__all__ = ["Camera", "CameraError", "list_cameras", "open_camera"]
