"""A study's table, down and up."""

import csv
import io

import pytest

CLEAN = "heat,minutes,strength\n120,30.5,4.25\n60,2,\n180,45,-0.5\n"


def rows(study):
    return [row[1:] for row in csv.reader(io.StringIO(study.table()))][1:]


def test_a_downloaded_table_is_filled_in_and_uploaded(new_study, database):
    study = new_study(database)
    study.ask(3)
    header, *asked = csv.reader(io.StringIO(study.table()))
    assert header == ["trial_id", "trial_state", "heat", "minutes", "strength"]
    asked[0][4], asked[1][1] = "2.5", "failed"
    filled = "\n".join(map(",".join, [header, *asked, ["", "", "50", "5", "1"]]))
    counts = {"done": 2, "failed": 1, "already_stored": 0, "still_pending": 1, "unused_columns": []}
    assert study.upload(filled).json() == counts
    assert study.upload(filled).json() == counts | {"done": 0, "failed": 0, "already_stored": 3}
    assert study.counts() == {"done": 2, "failed": 1, "pending": 1}


def test_a_file_that_has_grown_adds_only_its_new_rows(new_study, database):
    study = new_study(database)
    study.upload(CLEAN)
    answer = study.upload(CLEAN + "120,30.5,4.25\n70,7,0\n").json()
    assert (answer["done"], answer["failed"], answer["already_stored"]) == (2, 0, 3)
    assert [row[-1] for row in rows(study)] == ["4.25", "", "-0.5", "4.25", "0.0"]


def test_files_as_people_save_them_give_the_same_trials(new_study):
    for saved in [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        "Oven runs\n\nStrength,Note,Minutes,Heat\n4.25,,30.5,120\n#N/A,burnt,2,60\n\n-5E-1,,45,180\n,,,\n",
    ]:
        study = new_study()
        assert study.upload(saved).status_code == 200
        assert rows(study) == [
            ["done", "120.0", "30.5", "4.25"],
            ["failed", "60.0", "2.0", ""],
            ["done", "180.0", "45.0", "-0.5"],
        ]


def test_a_bad_file_stores_nothing_and_names_its_line(new_study):
    study = new_study()
    for data, cause in [
        (CLEAN + "100,,3\n", "Line 5: minutes is empty"),
        (CLEAN + "100,5,strong\n", "Line 5: strength 'strong' is not a number"),
        (CLEAN + "1e6,5,1\n", "Line 5: 'heat' is 1e+06, far outside"),
        (CLEAN + "100,5,1e99\n", "Line 5: strength '1e99' is too large"),
        ("heat,minutes,strength\n50,5,\n60,6,\n", "No row has a value for strength"),
        ("heat,strength\n1,2\n", "no column called 'minutes'"),
        ("trial_id,heat,minutes,strength\n7,50,5,1\n", "Line 2: This study has no trial 7"),
        ("trial_state,heat,minutes,strength\nfailed,50,5,1\n", "contradicts"),
        (CLEAN + "100,5,1\n" * 2000, "at most 2,000"),
        (CLEAN + " " * 5_000_000, "5 MB"),
    ]:
        answer = study.upload(data)
        assert (answer.is_client_error, cause in answer.text) == (True, True), answer.text
    assert study.counts() == {}


def test_a_name_cannot_become_a_formula(new_study):
    study = new_study(outputs=["=1+1"])
    study.tell({"inputs": {"heat": 50, "minutes": 5}, "outputs": {"=1+1": -2}})
    assert study.table().splitlines()[0].endswith(",'=1+1")
    assert study.upload(study.table()).json()["already_stored"] == 1


def test_a_robots_real_prints_start_a_study(new_study, shared_data):
    ranges = {"Prime Delay": (0, 5), "Print Speed": (0.1, 10)}
    ranges |= {f"{axis} Offset Correction": (-1, 1) for axis in "XY"}
    inputs = [{"name": name, "low": low, "high": high} for name, (low, high) in ranges.items()]
    study = new_study(inputs=inputs, outputs=["Score"], criterion="ei")
    data = (shared_data / "campaigns" / "AutoAM_dataset.csv").read_bytes()
    assert study.upload(data).json()["done"] == 100
    scores = [float(row[-1]) for row in rows(study)]
    assert scores.count(0) == 16
    (found,) = study.predict(study.ask(1)[0]["inputs"])
    assert found["mean"]["Score"] + 2 * found["sd"]["Score"] > max(scores)
    assert found["mean"]["Score"] == pytest.approx(max(scores), abs=0.5)
