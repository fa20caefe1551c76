import pytest

from service.errors import InputError
from service.settings import load_settings
from tests.support.labs import write_lab_toml

BENCH = {
    "port": "/dev/ttyACM0",
    "home_gcode": "G28",
    "travel_mm": [0, 0, 250, 250],
    "print_area_mm": [40, 20, 220, 220],
    "print_z_mm": 0.4,
    "standoff_mm": 0.4,
    "travel_z_mm": 3,
    "syringe_bore_mm": 12,
    "syringe_ml": 10,
    "camera": {
        "source": "http://user:hunter2@127.0.0.1:8080/snapshot",
        "px_per_mm": 20,
        "offset_mm": [30, 0],
    },
}


def test_with_no_file_there_is_one_simulated_printer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = load_settings()
    assert settings.choose_printer(None) == "sim"
    assert settings.printer("sim").simulated
    assert settings.data_dir == tmp_path / "beadloop-data"


def test_the_data_lie_beside_the_file_wherever_the_command_runs(tmp_path):
    assert (
        load_settings(write_lab_toml(tmp_path / "lab", {"bench": BENCH})).data_dir
        == tmp_path / "lab/beadloop-data"
    )


def test_a_file_from_notepad_reads_like_a_clean_one(tmp_path):
    file = write_lab_toml(tmp_path, {"bench": BENCH})
    clean = load_settings(file)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_settings(file) == clean


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"syringe_bore": 12}, "no setting 'syringe_bore'; did you mean 'syringe_bore_mm'"),
        ({"home_gcode": None}, "home_gcode: Field required"),
        ({"home_gcode": " "}, "home_gcode"),
        ({"print_area_mm": [40, 20, 260, 220]}, "print_area_mm must lie inside travel_mm"),
        ({"travel_mm": [250, 0, 0, 250]}, "x0 < x1"),
        ({"travel_z_mm": 0.2}, "print_z_mm < travel_z_mm"),
        ({"syringe_ml": -1}, "syringe_ml"),
        ({"idle_purge": {"at_mm": [100, 100]}}, "outside print_area_mm"),
        ({"camera": BENCH["camera"] | {"mount": "wall"}}, "camera.mount"),
        ({"camera": BENCH["camera"] | {"sorce": 0}}, "did you mean 'source'"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load_settings(write_lab_toml(tmp_path, {"bench": BENCH | change}))
    assert "hunter2" not in str(raised.value)


def test_unreadable_files(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        load_settings(tmp_path / "absent.toml")
    (tmp_path / "lab.toml").write_text("[printers")
    with pytest.raises(InputError, match="not valid TOML"):
        load_settings(tmp_path / "lab.toml")


def test_a_printer_must_be_named_among_several(tmp_path):
    settings = load_settings(write_lab_toml(tmp_path, {"left": BENCH, "right": BENCH}))
    with pytest.raises(InputError, match="left, right"):
        settings.choose_printer(None)
    with pytest.raises(InputError, match="no printer 'middle'"):
        settings.choose_printer("middle")
