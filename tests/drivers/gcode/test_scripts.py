import pytest

from drivers.gcode import LimitError, Machine, script, standalone_header

MACHINE = Machine((0, 0, 250, 200), print_z_mm=0.4, travel_z_mm=3, min_z_mm=0.1, syringe_bore_mm=12)


def lines(text):
    """Without the modes that are set before and after."""
    sent = script(text, MACHINE).text.splitlines()
    assert sent[:2] == sent[-2:] == ["G90", "M83"]
    return sent[2:-2]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("g28 x y", ["G28 X Y"]),
        ("\ufeffG28\r\n\r\n\tG01  X5\u00a0Y6 F600 \r\n", ["G28", "G1 X5 Y6 F600"]),
        ("G1X5E0.01F600", ["G1 X5 E0.01 F600"]),
        ("G1 Z10\nG1 X5\nG1 E0.1", ["G1 Z10 F300", "G1 X5 F3600", "G1 E0.1 F30"]),
        ("G4 S1.5", ["G4 P1500"]),
        ("G91\nG1 Z5 F300", ["G91", "M83", "G1 Z5 F300"]),
        ("M117 Wiping 1e5 G1", ["M117 Wiping 1e5 G1"]),
        ("wipe_tip Pad=Left", ["WIPE_TIP Pad=Left", "G90", "M83"]),
        ('M98 P"0:/macros/Wipe.g"', ['M98 P"0:/macros/Wipe.g"']),
    ],
)
def test_a_hook_is_sent_in_the_form_that_every_firmware_reads_alike(text, sent):
    assert lines(text) == sent


@pytest.mark.parametrize("comment", ["; 5 µl *77", "(G1 E50)", "; \fG1 E5", "; \u2028G1 E5", "; \x85M112"])
def test_a_comment_stays_a_comment(comment):
    assert lines(f"G28 {comment}") == ["G28"]
    assert script(comment, MACHINE).commands == ()


def test_the_ink_of_a_hook_is_counted_in_either_mode():
    relative = script("G1 E0.3 F30\nG1 E-0.1", MACHINE)
    absolute = script("M82\nG92 E0\nG1 E0.3 F30\nG1 E0.2", MACHINE)
    for program in (relative, absolute):
        assert program.ink_ul == pytest.approx(0.2 * MACHINE.ul_per_mm)
        assert program.peak_ul == pytest.approx(0.3 * MACHINE.ul_per_mm)


def test_only_what_does_no_harm_twice_may_be_repeated():
    program = script("G28\nG1 X5 F600\nG1 E0.1 F30\nG91\nG1 X5\nWIPE", MACHINE)
    once = [command.text for command in program.commands if not command.repeatable]
    assert once == ["G1 E0.1 F30", "G1 X5", "WIPE"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("G1 X251", "outside the travel limits"),
        ("G1 X240\nG91\nG1 X11", "outside the travel limits"),
        ("G1 Z0", "below the lowest Z"),
        ("G1 Z1\nG91\nG1 Z-0.95", "below the lowest Z"),
        ("G91\nG1 Z-1", "unknown height"),
        ("G1 E1e-05", "exponents"),
        ("G1 E1 F600", "plunger would pass its limit"),
        ("G1 X5 F0", "speed of 0"),
        ("G1 X5 X6", "may appear once"),
        ("G1 X{pad}", "one plain number"),
        ("G28 G1 X5", "second command"),
        ("G2 X5 I1", "arcs"),
        ("G20", "in mm"),
        ("M82\nG1 E1 F30", "cannot be counted"),
        ("M221 S90", "change the flow"),
        ("M92 E400", "steps per mm"),
        ("M84", "Released motors"),
        ("M112", "emergency stop"),
        ("M410", "hangs"),
        ("N5 G28*1", "plain ASCII"),
        ("M117 " + "x" * 90, "longer than"),
        ("42", "neither"),
    ],
)
def test_a_hook_that_could_do_harm_is_refused_with_its_line(text, cause):
    with pytest.raises(LimitError, match=cause) as refusal:
        script(text, MACHINE)
    assert text.splitlines()[-1][:20] in str(refusal.value)


def test_an_exported_print_sets_the_firmware_up_and_homes():
    header = standalone_header(MACHINE, "G28 X Y ; not Z").splitlines()
    assert {"M302 P1 S0", "M221 S100", "M200 D0", "M900 K0"} < set(header)
    assert header[-3:] == ["G28 X Y", "G90", "M83"]
