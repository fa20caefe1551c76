"""From the ink that one pass of the tip laid to the outline that it takes.

Ink stays where it was laid, as wide as its area makes it, unless that outline would bend more sharply than
a puddle can. An outline r(s) is a union of discs on the path exactly where r² + s² is convex, so the lower
convex hull is the ink that stays. What stands above the hull, such as ink pushed out at rest or in a
corner, spreads into a round blob of the same volume.
"""

import math

import numpy as np
from numba import njit

from drivers.sim.moves import Floats
from drivers.sim.physics import HEIGHT, VOLUME, X, Y

BIN_MM = 0.1
FOLLOWS_MM = 0.15  # how closely a pass must keep to a segment's ends


@njit(cache=True)
def _radius_mm(area_mm2: float, height_mm: float) -> float:
    if area_mm2 < math.pi * height_mm**2 / 4:
        return math.sqrt(max(area_mm2, 0.0) / math.pi)
    return (area_mm2 / height_mm + height_mm * (1 - math.pi / 4)) / 2


@njit(cache=True)
def _area_mm2(radius_mm: float, height_mm: float) -> float:
    if 2 * radius_mm < height_mm:
        return math.pi * radius_mm**2
    return height_mm * (2 * radius_mm - height_mm * (1 - math.pi / 4))


@njit(cache=True)
def _corners(deposits: Floats) -> tuple[Floats, Floats]:
    """The path's vertices as x, y and distance along it; and the distance of every deposit."""
    path, along = np.zeros((len(deposits), 3)), np.zeros(len(deposits))
    path[0, 0], path[0, 1] = deposits[0, X], deposits[0, Y]
    last, heading_x, heading_y = 0, 0.0, 0.0
    for i in range(1, len(deposits)):
        dx, dy = deposits[i, X] - deposits[i - 1, X], deposits[i, Y] - deposits[i - 1, Y]
        step = math.sqrt(dx * dx + dy * dy)
        along[i] = along[i - 1] + step
        if step > 1e-9:
            if abs(dx / step - heading_x) + abs(dy / step - heading_y) > 1e-5:
                last, heading_x, heading_y = last + 1, dx / step, dy / step
            path[last, 0], path[last, 1], path[last, 2] = deposits[i, X], deposits[i, Y], along[i]
    return path[: last + 1].copy(), along


@njit(cache=True)
def _binned(deposits: Floats, along: Floats, bins: int, bin_mm: float) -> tuple[Floats, Floats]:
    """The mean area and the height in each bin."""
    areas, heights = np.zeros(bins), np.empty(bins)
    for i in range(len(deposits)):
        start, end = along[max(i - 1, 0)] / bin_mm, along[i] / bin_mm
        first, last = min(int(start), bins - 1), min(int(end), bins - 1)
        for k in range(first, last + 1):
            share = 1.0 if first == last else (min(end, k + 1) - max(start, k)) / (end - start)
            areas[k] += share * deposits[i, VOLUME] / bin_mm
            heights[k] = deposits[i, HEIGHT]
    return areas, heights


@njit(cache=True)
def _rounded(radii: Floats, bin_mm: float) -> Floats:
    """The largest union of discs, centred on the path, that fits inside the outline."""
    bins = len(radii)
    lifted, hull, size = np.empty(bins), np.empty(bins, np.int64), 0
    for k in range(bins):
        lifted[k] = (radii[k] / bin_mm) ** 2 + (k + 0.5) ** 2
        while size >= 2:
            a, b = hull[size - 2], hull[size - 1]
            if (lifted[b] - lifted[a]) * (k - a) <= (lifted[k] - lifted[a]) * (b - a):
                break
            size -= 1
        hull[size], size = k, size + 1
    # The hull's slope is twice a disc's centre, which may not leave the path at either end.
    first, last = 0, 0
    for k in range(bins):
        first = k if lifted[k] < lifted[first] else first
        last = k if lifted[k] - 2 * bins * k < lifted[last] - 2 * bins * last else last
    rounded, edge = radii.copy(), 0
    for k in range(bins):
        while hull[edge] < k:
            edge += 1
        if k < first:
            level = lifted[first]
        elif k > last:
            level = lifted[last] + 2 * bins * (k - last)
        elif hull[edge] > k:
            a, b = hull[edge - 1], hull[edge]
            level = lifted[a] + (lifted[b] - lifted[a]) * (k - a) / (b - a)
        else:
            continue
        rounded[k] = bin_mm * math.sqrt(max(level - (k + 0.5) ** 2, 0.0))
    return rounded


@njit(cache=True)
def _pour(radii: Floats, bin_mm: float, centre_mm: float, height_mm: float, volume_ul: float) -> float:
    """Widens the outline by the disc that adds this volume to it, and returns the disc's radius."""
    low, high = 0.0, np.inf
    radius = height_mm
    while high - low > 1e-9 * radius:
        added = 0.0
        for k in range(math.floor((centre_mm - radius) / bin_mm), math.ceil((centre_mm + radius) / bin_mm)):
            reach = math.sqrt(max(radius**2 - ((k + 0.5) * bin_mm - centre_mm) ** 2, 0.0))
            present = radii[k] if 0 <= k < len(radii) else 0.0
            if reach > present:
                added += (_area_mm2(reach, height_mm) - _area_mm2(present, height_mm)) * bin_mm
        low, high = (radius, high) if added < volume_ul else (low, radius)
        radius = min((low + high) / 2, 2 * radius)
    for k in range(int(max(centre_mm - radius, 0) / bin_mm), len(radii)):
        offset = (k + 0.5) * bin_mm - centre_mm
        if offset > radius:
            break
        radii[k] = max(radii[k], math.sqrt(max(radius**2 - offset**2, 0.0)))
    return radius


@njit(cache=True)
def settle(deposits: Floats) -> tuple[Floats, float, Floats, Floats, Floats]:
    """The path (x, y, distance), the bins' length, the bead's half-width in each bin without and with
    the blobs, and the blobs (distance, radius)."""
    path, along = _corners(deposits)
    length_mm = along[-1]
    bins = max(round(length_mm / BIN_MM), 1)
    bin_mm = max(length_mm / bins, BIN_MM / 2)
    areas, heights = _binned(deposits, along, bins, bin_mm)
    bead = np.empty(bins)
    for k in range(bins):
        bead[k] = min(_radius_mm(areas[k], heights[k]), length_mm / 2)  # wider than long is a blob
    bead = _rounded(bead, bin_mm)
    radii, blobs, count = bead.copy(), np.empty((bins, 2)), 0
    volume_ul, moment = 0.0, 0.0
    for k in range(bins + 1):
        spare_ul = (areas[k] - _area_mm2(bead[k], heights[k])) * bin_mm if k < bins else 0.0
        if spare_ul > 1e-9:
            volume_ul, moment = volume_ul + spare_ul, moment + spare_ul * (k + 0.5) * bin_mm
        elif volume_ul > 0:
            centre_mm = moment / volume_ul
            blobs[count, 0] = centre_mm
            blobs[count, 1] = _pour(radii, bin_mm, centre_mm, heights[int(centre_mm / bin_mm)], volume_ul)
            count, volume_ul, moment = count + 1, 0.0, 0.0
    return path, bin_mm, bead, radii, blobs[:count].copy()


@njit(cache=True)
def disc_radii(bead: Floats, bin_mm: float) -> Floats:
    """For each bin, the largest disc inside the outline, which on a taper is less than the half-width."""
    discs = bead.copy()
    for i in range(len(bead)):
        reach = int(bead[i] / bin_mm) + 1
        for k in range(max(i - reach, 0), min(i + reach, len(bead) - 1)):
            x, rise = (k - i) * bin_mm, bead[k + 1] - bead[k]
            t = min(max(-(x * bin_mm + bead[k] * rise) / (bin_mm**2 + rise**2), 0.0), 1.0)
            discs[i] = min(discs[i], math.sqrt((x + t * bin_mm) ** 2 + (bead[k] + t * rise) ** 2))
    return discs


@njit(cache=True)
def _miss_mm(path: Floats, edge: int, distance_mm: float, x: float, y: float) -> float:
    """How far the path is from a point, at this distance along it. The search starts from `edge`."""
    while edge > 0 and path[edge, 2] > distance_mm:
        edge -= 1
    while edge < len(path) - 2 and path[edge + 1, 2] < distance_mm:
        edge += 1
    t = min(max((distance_mm - path[edge, 2]) / (path[edge + 1, 2] - path[edge, 2]), 0.0), 1.0)
    dx = path[edge, 0] + t * (path[edge + 1, 0] - path[edge, 0]) - x
    return math.hypot(dx, path[edge, 1] + t * (path[edge + 1, 1] - path[edge, 1]) - y)


@njit(cache=True)
def mean_widths(path: Floats, bin_mm: float, radii: Floats, starts: Floats, ends: Floats) -> Floats:
    """The mean width along each segment that this pass followed from end to end, and 0 along the rest."""
    widths = np.zeros(len(starts))
    for i in range(len(starts)):
        x0, y0, x1, y1 = starts[i, 0], starts[i, 1], ends[i, 0], ends[i, 1]
        length_mm = max(math.hypot(x1 - x0, y1 - y0), 1e-6)
        best, low = np.inf, 0.0
        for edge in range(len(path) - 1):
            span = path[edge + 1, 2] - path[edge, 2]
            dx, dy = path[edge + 1, 0] - path[edge, 0], path[edge + 1, 1] - path[edge, 1]
            t = min(max(((x0 - path[edge, 0]) * dx + (y0 - path[edge, 1]) * dy) / span**2, 0.0), 1.0)
            aside = (path[edge, 0] + t * dx - x0) ** 2 + (path[edge, 1] + t * dy - y0) ** 2
            if aside > FOLLOWS_MM**2:
                continue
            at = path[edge, 2] + t * span
            for way in (1, -1):
                miss = _miss_mm(path, edge, at + way * length_mm, x1, y1)
                # Where a pass goes out and back, the leg that runs the segment's way is the one meant.
                score = math.sqrt(aside) + miss + (way < 0) * FOLLOWS_MM
                if miss <= FOLLOWS_MM and score < best:
                    best, low = score, min(at, at + way * length_mm)
        if best < np.inf:
            first, last = max(low / bin_mm, 0.0), min((low + length_mm) / bin_mm, len(radii))
            for k in range(int(first), math.ceil(last)):
                widths[i] += 2 * radii[k] * (min(last, k + 1) - max(first, k)) / max(last - first, 1e-12)
    return widths
