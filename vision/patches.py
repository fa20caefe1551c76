"""Reads stretches where the ink looks different, because the light or the bed changes along the path."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vision.appearance import learn_look
from vision.reading import Readings, read
from vision.registration import VOTERS, Sighting
from vision.sampling import Frame, median, sample
from vision.scene import Pose
from vision.stations import Stations, running_median, spread
from vision.voting import ridge_between

_FAINTEST = 0.15  # of the ink's usual contrast
_SHORTEST_MM = 1.5


def read_patches(
    frames: Sequence[Frame], stations: Stations, pose: Pose, sighting: Sighting, readings: Readings
) -> Readings:
    """Where the path stands out from the bed in any colour, there is no gap: it is read again, or unseen."""
    missing = np.flatnonzero(~(readings.width_mm > 0.4 * stations.target_mm))
    missing = missing[stations.room_mm[missing].min(axis=1) > stations.target_mm[missing]]
    if stations.length_mm[missing].sum() < _SHORTEST_MM:
        return readings
    contrast = np.zeros((len(stations), 3))
    contrast[missing] = _contrast(frames, stations[missing], pose)
    contrast = np.column_stack(
        [running_median(part.copy(), stations.along_mm, _SHORTEST_MM) for part in contrast.T]
    )
    usual = sighting.contrast[
        np.linalg.norm(sighting.contrast, axis=1).argsort()[-len(sighting.contrast) // 4]
    ]
    strength = np.linalg.norm(contrast, axis=1)
    # A thin thread stands out faintly too, but in the usual colour.
    is_thread = (readings.width_mm > 0) & (contrast @ usual > 0.9 * strength * np.linalg.norm(usual))
    patchy = (strength > max(_FAINTEST * np.linalg.norm(usual), 4.0)) & ~is_thread
    patchy &= np.isin(np.arange(len(stations)), missing)
    if not patchy.any():
        return readings

    width_mm, offset_mm = (
        np.where(patchy, np.nan, known) for known in (readings.width_mm, readings.offset_mm)
    )
    some = np.flatnonzero(patchy)[spread(patchy.sum(), VOTERS)]
    patch = replace(sighting, pose=pose, fatten=1.0, voters=stations[some], contrast=contrast[some])
    if stations.length_mm[patchy].sum() > _SHORTEST_MM and (learned := learn_look(frames, patch)):
        again = read(frames, stations, pose, learned[0])
        fits = (np.abs(again.offset_mm) < 0.2 * again.width_mm) & (again.width_mm > 0.5 * stations.target_mm)
        fits &= np.isin(np.arange(len(stations)), missing) & (again.width_mm < 1.6 * stations.target_mm)
        fits &= running_median(fits.astype(np.float64), stations.along_mm, _SHORTEST_MM) == 1
        width_mm[fits], offset_mm[fits] = again.width_mm[fits], again.offset_mm[fits]
    doubtful = (readings.doubtful | patchy) & np.isnan(width_mm)
    return replace(readings, width_mm=width_mm, offset_mm=offset_mm, doubtful=doubtful)


def _contrast(frames: Sequence[Frame], stations: Stations, pose: Pose) -> np.ndarray:
    """(S, 3): the colour of the path, minus that of the bed a target width to either side."""
    channels = []
    for weights in np.eye(3):
        profiles = sample(frames, stations, pose, weights, median(stations.target_mm) / 8, 9)
        new = profiles.photo if profiles.empty is None else profiles.photo - profiles.empty
        channels.append(
            ridge_between(*(part.mean(axis=1) for part in (new[:, 7:12], new[:, :3], new[:, -3:])))
        )
    return np.column_stack(channels)
