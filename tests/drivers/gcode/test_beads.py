import math
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from drivers.gcode import (
    Bead,
    LimitError,
    Machine,
    compile_print,
    fit_bed_plane,
    move_to,
    push,
    relieve_and_lift,
    travel_to,
)

MACHINE = Machine((0, 0, 250, 200), print_z_mm=0.4, travel_z_mm=3, min_z_mm=0.1, syringe_bore_mm=12)
TILTED = replace(MACHINE, bed_plane=(0.02, -0.01, 2.0))


def line(segments=10, start=(50, 50), volume_ul=0.5, speed_mm_s=10.0, **changes):
    points = np.column_stack([start[0] + 2.0 * np.arange(segments + 1), np.full(segments + 1, start[1])])
    bead = Bead(points, np.full(segments, speed_mm_s), np.full(segments, volume_ul), 2.0, 0.2, 1.5)
    return replace(bead, **changes)


def moves(program, start=(0, 0, 50)):
    """Each G1 as its start, its end and its E, read from the text."""
    at = np.array(start, dtype=float)
    for text in program.text.splitlines():
        if text.startswith("G1 "):
            values = {word[0]: float(word[1:]) for word in text.split()[1:]}
            before, at = at, np.array([values.get(axis, old) for axis, old in zip("XYZ", at, strict=True)])
            yield before, at, values.get("E", 0.0)


def test_a_stroke_is_lower_prime_dwell_a_move_per_segment_retract_lift():
    machine = replace(MACHINE, syringe_bore_mm=2 / math.sqrt(math.pi), max_plunger_mm_s=5)  # 1 µl per mm
    assert compile_print([line(2)], machine).text.splitlines() == [
        "G90",
        "M83",
        "G92 E0",
        "G1 Z3 F300",
        "G1 X50 Y50 Z3 F3600",
        "G1 Z0.4 F300",
        "M400",
        "G1 E2 F30",
        "G4 P200",
        "G1 X52 Y50 E0.5 F600",
        "G1 X54 Y50 E0.5 F600",
        "G1 E-1.5 F30",
        "G1 Z3 F300",
    ]


@pytest.mark.parametrize("steps_per_mm", [93, 415.7, 1600, 25_000])
def test_every_push_is_whole_steps_and_the_remainder_is_carried_across_strokes(steps_per_mm):
    machine, random = replace(MACHINE, e_steps_per_mm=steps_per_mm), np.random.default_rng(0)
    beads = [
        replace(line(80, (20, y)), volume_ul=random.uniform(-0.1, 0.6, 80), prime_ul=random.uniform(8, 12))
        for y in range(20, 120, 10)
    ]

    program = compile_print(beads, machine)

    def pushes_ul(beads):
        return np.concatenate([[bead.prime_ul, *bead.volume_ul, -bead.retract_ul] for bead in beads])

    rounded = pushes_ul(program.beads) / machine.step_ul
    assert rounded == pytest.approx(np.rint(rounded), abs=1e-6)
    assert np.abs(np.cumsum(rounded - pushes_ul(beads) / machine.step_ul)).max() <= 0.5 + 1e-6
    sent = np.array([e_mm for *_, e_mm in moves(program) if e_mm]) * steps_per_mm
    assert np.cumsum(sent) == pytest.approx(np.cumsum(rounded[np.rint(rounded) != 0]), abs=0.02)
    assert program.ink_ul == pytest.approx(rounded.sum() * machine.step_ul)


def test_a_prime_that_marlin_would_hold_back_is_recorded_in_the_first_segment():
    step_ul = MACHINE.step_ul
    (bead,) = compile_print([line(2, volume_ul=10 * step_ul, prime_ul=3 * step_ul)], MACHINE).beads
    assert (bead.prime_ul, *bead.volume_ul / step_ul) == pytest.approx((0, 13, 10))


def test_no_number_has_an_exponent_and_no_line_is_too_long_to_frame():
    machine = replace(TILTED, e_steps_per_mm=1e6, travel_mm=(-999, -999, 999, 999), min_z_mm=-99)
    beads = [
        line(start=(1e-5, -1e-5), volume_ul=2e-4),
        line(start=(-987.65432, 876.54321), speed_mm_s=123.4567),
    ]
    for text in compile_print(beads, machine).text.splitlines():
        assert re.fullmatch(r"[GM]\d+( [XYZEFP]-?\d+(\.\d+)?)*", text)
        assert len(f"N99999 {text}*255") <= 95


@pytest.mark.parametrize(
    ("bead", "cause"),
    [
        (line(start=(240, 50)), "X = 260 mm is outside the travel limits"),
        (line(start=(50, -0.01)), "Y = -0.01 mm is outside"),
        (line(lift_mm=-0.35), "below the lowest Z"),
        (line(lift_mm=2.5), "drag through wet ink"),
        (line(speed_mm_s=500), "speed 500 mm/s"),
        (line(speed_mm_s=0), "speed 0 mm/s"),
        (line(volume_ul=30), "plunger would move at"),
        (line(volume_ul=-30), "plunger would move at"),
        (line(volume_ul=math.nan), "not a finite number"),
        (line(retract_ul=math.inf), "not a finite number"),
        (line(prime_ul=1e4), "One plunger move"),
        (line(dwell_s=-1), "dwell"),
        (line(1, points_mm=np.array([[5, 5], [5, 5.0001]])), "no length"),
        (line(3, points_mm=np.zeros((2, 2))), r"n \+ 1 points"),
    ],
)
def test_a_fault_in_the_last_stroke_refuses_the_whole_print(bead, cause):
    with pytest.raises(LimitError, match=cause):
        compile_print([line(), bead], MACHINE)


def test_a_speed_that_an_avr_board_would_raise_by_itself_is_refused():
    avr = replace(MACHINE, avr_steps_per_mm=80)
    compile_print([line(speed_mm_s=0.3)], MACHINE)
    compile_print([line(speed_mm_s=0.4)], avr)
    compile_print([line(speed_mm_s=0.3, volume_ul=16)], avr)  # the plunger steps often enough
    with pytest.raises(LimitError, match=r"Print at 0.57 mm/s or more"):
        compile_print([line(speed_mm_s=0.3)], avr)


def test_the_syringe_must_hold_the_furthest_push_and_not_only_the_net_ink():
    program = compile_print([line()], MACHINE)
    assert (program.ink_ul, program.peak_ul) == pytest.approx((5.5, 7.0), abs=MACHINE.step_ul)
    compile_print([line()], MACHINE, ink_left_ul=7.1)
    with pytest.raises(LimitError, match=r"needs 7.0 µl, and the syringe has 6.0"):
        compile_print([line()], MACHINE, ink_left_ul=6.0)


def test_the_tip_follows_a_tilted_bed_and_never_travels_through_ink():
    beads = [line(start=start) for start in [(200, 10), (10, 190), (220, 20), (100, 100)]]
    drawn = 0
    for before, after, e_mm in moves(compile_print(beads, TILTED), start=(10, 190, 0.7)):
        heights_mm = [at[2] - TILTED.bed_z_mm(*at[:2]) for at in (before, after)]
        if (before[:2] != after[:2]).any():
            drawn += bool(e_mm)
            assert heights_mm == pytest.approx([0.4, 0.4], abs=1e-3) if e_mm else min(heights_mm) > 2.999
    assert drawn == 40


def test_the_lowest_z_holds_after_the_tilt_is_added():
    machine = replace(MACHINE, bed_plane=(-0.01, 0, 0))
    compile_print([line(start=(0, 50))], machine)
    with pytest.raises(LimitError, match="below the lowest Z"):
        compile_print([line(start=(20, 50))], machine)


def test_a_rehearsal_stays_in_the_air_with_the_plunger_still_and_is_checked_like_the_print():
    program = compile_print([line()], MACHINE, ink_left_ul=0, dry=True)
    assert "E" not in program.text
    assert {after[2] for _, after, _ in moves(program)} == {3}
    assert len({after[0] for _, after, _ in moves(program)} - {0}) == 11
    with pytest.raises(LimitError, match="lowest Z"):
        compile_print([line(lift_mm=-0.35)], MACHINE, dry=True)


def test_the_bed_plane_is_found_from_where_the_tip_touched():
    points = [(x, y, TILTED.bed_z_mm(x, y)) for x, y in [(20, 20), (200, 30), (100, 180), (30, 150)]]
    assert fit_bed_plane(points[:3]) == pytest.approx(TILTED.bed_plane)
    assert fit_bed_plane(points) == pytest.approx(TILTED.bed_plane)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([(0, 0, 0), (100, 0, 0)], "3 or more"),
        ([(0, 0, 0), (100, 0, 0), (0, 100, math.nan)], "finite"),
        ([(0, 0, 0), (50, 51, 0), (100, 100, 0)], "one line"),
        ([(0, 0, 0), (100, 0, 0), (0, 100, 0), (100, 100, 0.3)], "miss a common plane"),
        ([(0, 0, 0), (100, 0, 8), (0, 100, 0)], "slope of 8%"),
    ],
)
def test_points_that_give_no_trustworthy_plane_are_refused(points, cause):
    with pytest.raises(LimitError, match=cause):
        fit_bed_plane(points)


@pytest.mark.parametrize("program", [travel_to(TILTED, 240, 5), move_to(TILTED, 240, 5, 7.0)])
def test_a_single_move_lifts_before_it_crosses(program):
    path = [(10, 190, 0.7), *(after for _, after, _ in moves(program, (10, 190, 0.7)))]
    (crossing,) = [pair for pair in pairwise(path) if pair[0][0] != pair[1][0]]
    assert all(z - TILTED.bed_z_mm(x, y) > 2.999 for x, y, z in crossing)


def test_a_jog_in_z_alone_goes_straight_there_and_stops_at_the_lowest_z():
    assert move_to(MACHINE, 5, 5, 0.2, from_mm=(5, 5, 0.3)).text.splitlines()[2:] == ["G1 Z0.2 F300"]
    with pytest.raises(LimitError, match="below the lowest Z"):
        move_to(MACHINE, 5, 5, 0.09, from_mm=(5, 5, 0.3))


def test_an_abort_pulls_back_before_it_lifts():
    (_, first, pulled_mm), (_, second, _) = moves(relieve_and_lift(MACHINE, 5.0), start=(5, 5, 0.4))
    assert pulled_mm * MACHINE.ul_per_mm == pytest.approx(-5, abs=MACHINE.step_ul)
    assert (first[2], second[2]) == (0.4, 3)


@pytest.mark.parametrize(
    ("volume_ul", "cause"), [(0.1, "too little"), (1e5, "at most"), (math.nan, "at most")]
)
def test_a_purge_that_firmware_would_not_make_is_refused(volume_ul, cause):
    with pytest.raises(LimitError, match=cause):
        push(MACHINE, volume_ul)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"travel_z_mm": 0.6}, "drag through wet ink"),
        ({"syringe_bore_mm": 0}, "syringe_bore_mm must be above 0"),
        ({"print_z_mm": math.nan}, "print_z_mm must be finite"),
        ({"travel_mm": (250, 0, 0, 200)}, "x0 below x1"),
    ],
)
def test_a_machine_that_cannot_be_right_is_refused(changes, cause):
    with pytest.raises(LimitError, match=cause):
        replace(MACHINE, **changes)
