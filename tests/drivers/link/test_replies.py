import pytest

from drivers.link.dialects import detect
from drivers.link.handshake import _identity, _values
from drivers.link.replies import Heard, fatal_meaning
from drivers.link.sender import frame

TRANSCRIPTS = {
    "marlin": "transcript_marlin_2.1.2.2.txt",
    "marlin1": "transcript_marlin_taz6_1.1.9.34.txt",
    "klipper": "transcript_klipper.txt",
}


def hear(*lines):
    heard = Heard()
    for line in lines:
        heard.add(line)
    return heard


@pytest.fixture
def replies(shared_data, dialect):
    text = (shared_data / "firmware" / TRANSCRIPTS[dialect]).read_text()
    return [line[2:].strip() for line in text.splitlines() if line.startswith("< ")]


def test_a_line_is_framed_with_its_number_and_checksum():
    assert frame(0, "M110 N0") == "N0 M110 N0*125"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ok", Heard(oks=1)),
        ("ok N2 P15 B4", Heard(oks=1)),
        ("ok P15 B4", Heard(oks=1)),
        ("ok 12", Heard(oks=1)),
        ("T:21.8ok", Heard(oks=1)),
        ("ok T:21.87 /0.00 B:21.87 /0.00", Heard(probe_oks=1)),
        ("ok B:22.0 /0.0 T0:0.0 /0.0", Heard(probe_oks=1)),
        ("ok FIRMWARE_NAME:Klipper", Heard(oks=1, text=["FIRMWARE_NAME:Klipper"])),
        ("Resend: 3", Heard(resends=[3])),
        ("Resend:3", Heard(resends=[3])),
        ("rs N3", Heard(resends=[3])),
        ("Resend: ?", Heard(resends=[None])),
        ("echo:busy: processing", Heard(busy=1)),
        ("wait", Heard()),
        ("T:21.87 /0.00", Heard()),
        ("okay", Heard(text=["okay"])),
    ],
)
def test_each_form_of_reply(line, expected):
    assert hear(line) == expected


@pytest.mark.parametrize("dialect", TRANSCRIPTS)
def test_every_real_acknowledgement_and_resend_is_counted(replies, dialect):
    heard = hear(*replies)
    assert heard.oks + heard.probe_oks == sum(line.startswith("ok") for line in replies)
    assert heard.resends == [int(line.split()[1]) for line in replies if line.startswith("Resend")]


@pytest.mark.parametrize("dialect", TRANSCRIPTS)
def test_real_replies_are_fatal_only_where_they_should_be(replies, dialect):
    signs = (
        "!!",
        "halted",
        "prevented",
        "endstops hit",
        "MINTEMP",
        "hutdown",
        "state: Ready",
        "// Move",
        "// Extrude",
    )
    expected = {line for line in replies if line == "start" or any(sign in line for sign in signs)}
    assert {line for line in replies if fatal_meaning(line)} == expected
    assert len(expected) >= 4


@pytest.mark.parametrize(
    ("dialect", "name", "steps_per_mm"),
    [("marlin", "Marlin 2.1.2.2", 500), ("marlin1", "Marlin 1.1.9.34", 1000), ("klipper", "Klipper ?", None)],
)
def test_real_firmware_is_identified_and_its_settings_are_read(replies, dialect, name, steps_per_mm):
    text = "\n".join(replies)
    found_name, found, _ = _identity(text)
    assert (found_name, found.name) == (name, dialect)
    assert _values(text, list(found.settings)).get("e_steps_per_mm") == steps_per_mm


@pytest.mark.parametrize(
    ("name", "dialect"),
    [
        ("Marlin bugfix-2.1.x", "marlin"),
        ("Marlin V1.1.6", "marlin1"),
        ("Prusa-Firmware 3.13.3 based on Marlin", "prusa"),
        ("Prusa-Firmware-Buddy 6.1.3", "marlin"),
        (" RepRapFirmware for Duet 3", "reprapfirmware"),
        ("Kalico", "klipper"),
        ("Smoothieware", "unknown"),
    ],
)
def test_the_dialect_comes_from_the_name(name, dialect):
    assert detect(f"FIRMWARE_NAME:{name} PROTOCOL_VERSION:1.0").name == dialect
