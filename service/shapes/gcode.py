"""Reads one layer of a slicer's G-code: the moves that extrude, in their own order."""

import cmath
import json
import math
import re
from typing import NamedTuple

from service.shapes import limits
from service.shapes.options import ReadOptions
from service.shapes.pen import Pen
from service.shapes.shape import ShapeError
from service.tables import MM_PER_UNIT

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)"
# Scripts write 3.5e-05, while in X10E5 the E is the extruder. So an exponent is a small e after a capital
# letter, or belongs to the E word itself.
_WORD = re.compile(
    rf"\s*(?:([Ee]\s*{_NUMBER}[Ee][-+]?\d+|[A-Z]\s*{_NUMBER}e[-+]?\d+|[A-Za-z]\s*{_NUMBER})|(\S))"
)
_COMMAND = re.compile(
    r"\s*(?:N\d+\s*)?(?:(?:[TS]\d+|M0?[3-5]|M8[23])\s*)*([GXYZEFIJ])\s*[-+.\d]", re.IGNORECASE
)
_EXTRUDER_MODE = re.compile(r"\s*(?:[NG]\d+\s*)*M8([23])(?!\d)", re.IGNORECASE)
_PLAIN_MOVE = re.compile(r"G([01])((?: F[\d.]+)?(?: X[-\d.]+)?(?: Y[-\d.]+)?(?: E[-\d.]+)?(?: F[\d.]+)?)")
_LAYER_MARK = re.compile(r"\s*(LAYER:\s*-?\d|LAYER_CHANGE|CHANGE_LAYER|layer \d+, Z)")
_FEATURE_MARK = re.compile(r"\s*(?:TYPE:|FEATURE:|feature )\s*(.*)")
_HELPER_FEATURES = re.compile(r"skirt|brim|custom|(prime|wipe).(tower|pillar)", re.IGNORECASE)
_UNSUPPORTED = {5: "Bézier moves", 18: "arcs outside the XY plane", 19: "arcs outside the XY plane"}
_SAME_LAYER_MM = 0.005
_GAP_MM = 0.02  # slicers leave such gaps where a tiny move's extrusion rounds to nothing


class _Move(NamedTuple):
    line: int
    start: complex
    end: complex
    z_mm: float
    rise_mm: float
    centre: complex | None  # of an arc
    clockwise: bool
    extrudes: bool
    is_helper: bool  # a purge line, a skirt or the like


def read_gcode(data: bytes, options: ReadOptions, notes: list[str]) -> Pen:
    machine = _Machine(MM_PER_UNIT[options.units] if options.units else None)
    lines = data.decode(json.detect_encoding(data), errors="replace").splitlines()
    limits.check_count(len(lines), limits.MAX_GCODE_LINES, "lines")
    for number, line in enumerate(lines, 1):
        try:
            machine.run(line, number)
        except (ValueError, ArithmeticError) as error:
            raise ShapeError(f"Line {number}, {line.strip()[:60]!r}: {error}.") from error

    moves = machine.moves
    if machine.has_extruder:
        moves = [move for move in moves if move.extrudes]
    elif moves:
        notes.append("It never moves an extruder, so G1, G2 and G3 were read as lines, and G0 as travel.")
    if any(move.is_helper for move in moves):
        notes.append("Left out the slicer's purge line, skirt and brim.")
        moves = [move for move in moves if not move.is_helper]
    return _draw(_choose_layer(moves, options.layer, notes) if moves else [])


def _choose_layer(moves: list[_Move], layer: str | None, notes: list[str]) -> list[_Move]:
    heights: list[float] = []
    for z_mm in sorted({move.z_mm for move in moves}):
        if not heights or z_mm - heights[-1] > _SAME_LAYER_MM:
            heights.append(z_mm)
    number = int(layer) if layer and re.fullmatch(r"[0-9]{1,9}", layer) else int(not layer)
    if not 1 <= number <= len(heights):
        raise ShapeError(f"There is no layer {layer!r}. Its layers are numbered from 1 to {len(heights)}.")
    z_mm = heights[number - 1]
    if len(heights) > 1:
        notes.append(f"Read layer {number} of {len(heights)} and left out the others.")
    chosen = [move for move in moves if 0 <= move.z_mm - z_mm <= _SAME_LAYER_MM]
    for move in chosen:
        if abs(move.rise_mm) > 1e-6:
            raise ShapeError(f"Line {move.line} changes Z while it prints. Only a flat layer can be read.")
    return chosen


def _draw(moves: list[_Move]) -> Pen:
    pen = Pen()
    for move in moves:
        if pen.is_blank or abs(move.start - pen.position) > _GAP_MM:
            pen.move(move.start)
        if move.centre is None:
            pen.line(move.end)
            continue
        radial, direction = move.start - move.centre, -1 if move.clockwise else 1
        sweep_rad = (direction * cmath.phase((move.end - move.centre) / radial)) % math.tau
        is_circle = abs(move.end - move.start) < 1e-6
        pen.arc(radial, 1j * radial, direction * (math.tau if is_circle else sweep_rad), move.end)
    return pen


class _Machine:
    """Follows the state that decides where a move goes, and keeps every move that could be a line."""

    def __init__(self, forced_mm_per_unit: float | None) -> None:
        self.moves: list[_Move] = []
        self.has_extruder = False
        self._forced_mm_per_unit = forced_mm_per_unit
        self._mm_per_unit = forced_mm_per_unit or 1.0
        self._at = dict.fromkeys("XYZE", 0.0)
        self._offset = dict.fromkeys("XYZE", 0.0)  # set by G92
        self._relative = self._relative_e = self._in_layers = self._in_helper = False
        self._motion = 0.0

    def run(self, line: str, number: int) -> None:
        if plain := _PLAIN_MOVE.fullmatch(line):  # nearly every line of a slicer's file
            self._motion = int(plain[1])
            self._move({word[0]: float(word[1:]) for word in plain[2].split()}, number)
            return
        code, _, comment = line.partition(";")
        if comment:
            self._read_comment(comment)
        if "(" in code:
            code = re.sub(r"\([^()]*\)", " ", code)
        if mode := _EXTRUDER_MODE.match(code):
            self._relative_e = mode[1] == "3"
        if not (command := _COMMAND.match(code)):
            if re.match(r"\s*(if|while)\s", code):
                raise ValueError("loops and conditions are not supported")
            return  # a setting, a message or a macro

        # Several commands may share a line, and bare coordinates repeat the last kind of move.
        commands: list[tuple[float, dict[str, float]]] = []
        for word, stray in _WORD.findall(code.partition("*")[0].rstrip(), command.start(1)):
            letter, value = (word or stray)[0].upper(), float(word[1:] or 0)
            if letter == "G" and word:
                commands.append((value, {}))
                continue
            if not commands:
                commands.append((self._motion, {}))
            kind, words = commands[-1]
            if kind in (0, 1, 2, 3, 92) and (stray or letter in words):
                raise ValueError(f"cannot read {stray!r}" if stray else f"{letter} is given twice")
            words[letter] = value
        for kind, words in commands:
            self._execute(kind, words, number)

    def _read_comment(self, comment: str) -> None:
        if feature := _FEATURE_MARK.match(comment):
            self._in_helper = bool(_HELPER_FEATURES.search(feature[1]))
        elif not self._in_layers and _LAYER_MARK.match(comment):
            self._in_layers, self._in_helper = True, False
            self.moves = [move._replace(is_helper=True) for move in self.moves]

    def _execute(self, kind: float, words: dict[str, float], line: int) -> None:
        if kind in (0, 1, 2, 3):
            self._motion = kind
            self._move(words, line)
        elif kind in (17, 20, 21, 90, 91):
            if kind in (20, 21):
                self._mm_per_unit = self._forced_mm_per_unit or (25.4 if kind == 20 else 1.0)
            elif kind != 17:
                self._relative = kind == 91
            self._move(words, line)  # as in "G1 G91 X5"
        elif kind == 92:
            for axis in words.keys() & self._at.keys():
                self._offset[axis] = self._at[axis] - words[axis] * self._mm_per_unit
        elif kind == 28:
            for axis in words.keys() & set("XYZ") or "XYZ":
                self._at[axis] = self._offset[axis] = 0.0
        elif kind in _UNSUPPORTED:
            raise ValueError(f"{_UNSUPPORTED[int(kind)]} are not supported")

    def _move(self, words: dict[str, float], line: int) -> None:
        before, at = self._at, self._at.copy()
        for axis in "XYZE":
            if axis in words:
                is_relative = self._relative or (axis == "E" and self._relative_e)
                at[axis] = words[axis] * self._mm_per_unit + (before if is_relative else self._offset)[axis]
        self._at = at
        start, end = complex(before["X"], before["Y"]), complex(at["X"], at["Y"])
        is_arc = self._motion >= 2 and not words.keys().isdisjoint("XYIJ")
        if start == end and not is_arc:
            return
        extrudes = at["E"] > before["E"] + 1e-12
        self.has_extruder |= extrudes
        if extrudes or (self._motion and not self.has_extruder):
            centre = self._arc_centre(words, start, end) if is_arc else None
            rise_mm, clockwise = at["Z"] - before["Z"], self._motion == 2
            self.moves.append(
                _Move(line, start, end, at["Z"], rise_mm, centre, clockwise, extrudes, self._in_helper)
            )

    def _arc_centre(self, words: dict[str, float], start: complex, end: complex) -> complex:
        if "R" in words and start != end:
            radius, half = words["R"] * self._mm_per_unit, (end - start) / 2
            # A negative radius asks for the long way round, whose centre is on the other side.
            side = math.copysign(1, radius) * (-1 if self._motion == 2 else 1)
            return start + half + side * 1j * half / abs(half) * math.sqrt(max(radius**2 - abs(half) ** 2, 0))
        offset = complex(words.get("I", 0), words.get("J", 0)) * self._mm_per_unit
        if not offset:
            raise ValueError("the arc has no centre")
        if not abs(abs(end - start - offset) - abs(offset)) <= 0.05 + 0.01 * abs(offset):
            raise ValueError("the arc's ends are not equally far from its centre")
        return start + offset
