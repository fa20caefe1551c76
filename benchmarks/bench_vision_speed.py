"""Scoring a photo, search included, against one scikit-image `profile_line` for each segment."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.photos.prints import Print, lay, wavy
from benchmarks.photos.render import Conditions, render
from benchmarks.photos.rival import profile_line_widths
from benchmarks.reporting import print_table, print_target
from vision import CameraModel, Track, View, score
from vision.scene import Pose

# Segments and megapixels. 2,000 segments do not fit into one megapixel with a bead that can be measured.
CASES = ((40, 1), (40, 5), (40, 20), (200, 1), (200, 20), (2000, 5), (2000, 20))
REDUCED = ((40, 1), (200, 1), (2000, 5))


def serpentine(segments: int, megapixels: float) -> Print:
    """Rows 4 mm apart that fill the photo, 1 mm off and turned by a degree."""
    rows = round(np.sqrt(segments / 2.7))
    length_mm = 2 * (-(-segments // rows) - 1)
    corners = [(x, 4 * row) for row in range(rows) for x in (0, length_mm)[:: -1 if row % 2 else 1]]
    whole = Track.from_polylines([np.array(corners)], 0.8)
    track = Track(
        *(values[:segments] for values in (whole.start_mm, whole.end_mm, whole.target_mm, whole.stroke))
    )
    size_mm = np.array([length_mm, 4 * rows]) + 12
    scale = np.sqrt(megapixels * 1e6 / size_mm.prod())
    columns, lines = (size_mm * scale).astype(int).tolist()
    camera = CameraModel.ideal(scale, (columns, lines), tuple(track.centre_mm))
    pose = Pose(track.centre_mm, np.array([0.8, -0.6]), np.radians(1))
    beads, true_mm = lay(track, wavy(np.random.default_rng(0), 0.8), pose)
    return Print(View(render(beads, camera, Conditions()).image, camera), track, true_mm, pose)


def run(full: bool) -> None:
    rows, ratios = [], []
    for segments, megapixels in CASES if full else REDUCED:
        photo = serpentine(segments, megapixels)
        ours = partial(score, [photo.view], photo.track)
        rival = partial(profile_line_widths, photo.view, photo.track, photo.pose)
        scale = photo.view.camera.px_per_mm
        errors = np.abs(photo.errors_px(ours())), np.abs(rival() - photo.true_mm) * scale
        ours_ms, rival_ms = _median_ms([ours, rival], 25 if segments < 1000 else 5)
        ratios.append(rival_ms / ours_ms)
        rows.append(
            [segments, megapixels, 0.8 * scale, ours_ms, rival_ms, ratios[-1], *map(np.nanmean, errors)]
        )
    print_table(
        [
            "segments",
            "megapixels",
            "bead, px",
            "ms",
            "`profile_line`, ms",
            "ratio",
            "error, px",
            "its error, px",
        ],
        rows,
    )
    print_target("least speed against profile_line", min(ratios), at_least=3)


def _median_ms(works: list[Callable[[], object]], repeats: int) -> list[float]:
    """Processor time, taking turns, so that a busy machine slows all alike."""
    times = np.empty((repeats, len(works)))
    for repeat, index in np.ndindex(times.shape):
        started = time.process_time()
        works[index]()
        times[repeat, index] = time.process_time() - started
    return (1000 * np.median(times, axis=0)).tolist()
