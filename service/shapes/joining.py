"""Joins loose lines whose ends meet, since every start and stop of the flow leaves a mark."""

import numpy as np

from service.shapes.shape import Points, Shape, Stroke, as_complex

_GAP_MM = 0.05
_GAP_OF_SIZE = 1e-3  # so that a drawing that is read too small keeps its gaps
_NEIGHBOURS = 8


def join(strokes: list[Stroke], notes: list[str]) -> list[Stroke]:
    """Chains keep the place and the direction of their first line in the file."""
    strokes = _without_repeats(strokes, notes)
    if not strokes:
        return strokes
    gap_mm = min(_GAP_MM, _GAP_OF_SIZE * max(Shape("", tuple(strokes)).size_mm))
    partner = _pair_ends(strokes, gap_mm)

    # Stroke i has the ends 2i and 2i + 1, so `end ^ 1` is the far end of the same stroke.
    joined = []
    used: set[int] = set()
    for index in range(len(strokes)):
        if index in used:
            continue
        entry = 2 * index
        while entry in partner and partner[entry] != 2 * index + 1:
            entry = partner[entry] ^ 1
        is_loop = entry in partner
        chain = [2 * index if is_loop else entry]
        while (following := partner.get(chain[-1] ^ 1, chain[0])) != chain[0]:
            chain.append(following)
        used.update(end // 2 for end in chain)
        pieces = [strokes[end // 2].reversed() if end % 2 else strokes[end // 2] for end in chain]
        joined.append(pieces[0] if len(pieces) == 1 else _concatenate(pieces, is_loop))
    return joined


def _without_repeats(strokes: list[Stroke], notes: list[str]) -> list[Stroke]:
    """A line that lies on its copy looks like one line, but would be printed twice."""
    unique: dict[bytes, Stroke] = {}
    for stroke in strokes:
        points = stroke.points_mm.round(4) + 0.0
        key = min(points.tobytes(), points[::-1].tobytes())
        if key not in unique or stroke.width_mm[0] > unique[key].width_mm[0]:
            unique[key] = stroke
    if len(unique) < len(strokes):
        notes.append(f"Left out lines that lie exactly on a copy ({len(strokes) - len(unique)}).")
    return list(unique.values())


def _pair_ends(strokes: list[Stroke], gap_mm: float) -> dict[int, int]:
    """The closest ends pair first; where several meet, those that run straightest."""
    corners = np.concatenate([stroke.points_mm[[0, 1, -1, -2]] for stroke in strokes])
    ends, inner = as_complex(corners).reshape(-1, 2).T
    is_open = np.repeat(ends[::2] != ends[1::2], 2)
    first, second = _close_pairs(ends, np.flatnonzero(is_open), gap_mm)
    distance = np.abs(ends[first] - ends[second]).round(4)
    turn = np.abs(np.angle((ends - inner)[first] * (inner - ends)[second].conj())).round(3)
    partner: dict[int, int] = {}
    best_first = np.lexsort((first, second - first, turn, distance))
    for a, b in zip(first[best_first].tolist(), second[best_first].tolist(), strict=True):
        if a not in partner and b not in partner:
            partner[a], partner[b] = b, a
    return partner


def _close_pairs(ends: Points, among: np.ndarray, gap_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Two ends within the gap share a cell in at least one of four staggered grids."""
    pairs = [np.empty((2, 0), dtype=int)]
    for shift in (0, 0.5, 0.5j, 0.5 + 0.5j):
        cells = (ends[among] / (2 * gap_mm + 1e-9) + shift).round()
        by_cell = np.lexsort((ends[among].imag, ends[among].real, cells.imag, cells.real))
        cells, ranked = cells[by_cell], among[by_cell]
        for apart in range(1, _NEIGHBOURS + 1):
            shared = cells[apart:] == cells[:-apart]
            pairs.append(np.array([ranked[:-apart][shared], ranked[apart:][shared]]))
    low, high = np.sort(np.concatenate(pairs, axis=1), axis=0)
    first, second = np.divmod(np.unique(low * len(ends) + high), len(ends))
    close = (np.abs(ends[first] - ends[second]) <= gap_mm) & (first // 2 != second // 2)
    return first[close], second[close]


def _concatenate(pieces: list[Stroke], is_loop: bool) -> Stroke:
    last = pieces[0].points_mm[:1] if is_loop else pieces[-1].points_mm[-1:]
    return Stroke(
        np.concatenate([*(piece.points_mm[:-1] for piece in pieces), last]),
        np.concatenate([piece.width_mm for piece in pieces]),
        np.concatenate([piece.speed_mm_s for piece in pieces]),
    )
