"""Pictures in, measurements out."""

from vision.camera import MIN_BEAD_PX, CameraModel, Lens, ResolutionError, check_resolution, plan_tiles
from vision.faults import FrameFault, FrameQuality, frame_fault, frame_quality
from vision.overlay import draw_overlay, draw_photo
from vision.photos import MAX_PIXELS, PhotoError, decode_photo, encode_jpeg
from vision.results import Scoring, SegmentScore
from vision.scene import Track, View
lazy from vision.scoring import score

__all__ = [
    "MAX_PIXELS",
    "MIN_BEAD_PX",
    "CameraModel",
    "FrameFault",
    "FrameQuality",
    "Lens",
    "PhotoError",
    "ResolutionError",
    "Scoring",
    "SegmentScore",
    "Track",
    "View",
    "check_resolution",
    "decode_photo",
    "draw_overlay",
    "draw_photo",
    "encode_jpeg",
    "frame_fault",
    "frame_quality",
    "plan_tiles",
    "score",
]
