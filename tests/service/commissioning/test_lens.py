from dataclasses import replace

import cv2
import pytest

from tests.service.commissioning.boards import TILTED, board_photo


def test_the_published_intrinsics_are_reproduced_over_rest(make_bench, shared_data):
    folder = shared_data / "charuco"
    published = cv2.FileStorage(str(folder / "tutorial_camera_charuco.yml"), cv2.FILE_STORAGE_READ)
    (fx, _, cx), (_, fy, cy), _ = published.getNode("camera_matrix").mat()
    board = {"columns": 5, "rows": 7, "square_mm": 40, "marker_mm": 20, "dictionary": "DICT_6X6_250"}

    reply = make_bench({"size_px": [640, 480]}).upload(
        [photo.read_bytes() for photo in sorted(folder.glob("img_*.jpg"))], **board
    )

    assert reply.json()["lens"]["focal_px"] == pytest.approx((fx, fy), rel=0.015)
    assert reply.json()["lens"]["centre_px"] == pytest.approx((cx, cy), abs=3)


def test_wrong_photos_name_their_cause_and_store_nothing(make_bench):
    bench = make_bench({"size_px": [480, 360], "px_per_mm": 13})
    camera = replace(bench.rig.camera.settings, px_per_mm=11)
    good = [board_photo(camera, *pose) for pose in TILTED[:3]]
    other = [board_photo(replace(camera, size_px=(520, 400)), *pose) for pose in TILTED[:3]]

    for photos, cause in [
        (good[:2], "3 are needed"),
        (good[:1] * 3, "1.jpg is the same picture as 0.jpg"),
        ([*good, b"%PDF-1.4"], "3.jpg"),
        ([*good, other[0]], "differ in size"),
        (other, "the camera of sim gives 480 x 360"),
        ([bench.rig.camera.capture() for _ in range(3)], "--square 3"),
    ]:
        reply = bench.upload(photos)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    assert bench.steps_stored() == []
    assert bench.upload(good).is_success


def test_the_board_is_a_pdf_of_the_size_asked_for(make_lab, api):
    client = api(make_lab())
    pdf = client.get("/api/calibration/board", params={"square_mm": 3, "marker_mm": 2}).content

    width_pt = float(pdf.partition(b"/MediaBox [")[2].split()[2])
    assert width_pt / 72 * 25.4 == pytest.approx(11 * 3 + 2 * 12, abs=0.01)
