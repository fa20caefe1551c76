import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from vision import PhotoError, decode_photo

PICTURE = np.full((48, 64, 3), (200, 180, 160), np.uint8)
PICTURE[:16, :32] = (20, 60, 220)
RGB = Image.fromarray(PICTURE[..., ::-1])


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_close(image, expected):
    assert image.dtype == np.uint8
    assert image.shape == expected.shape
    assert np.abs(image - expected.astype(int)).mean() < 3


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *(("RGB", kind) for kind in ("JPEG", "PNG", "TIFF", "BMP", "WEBP")),
        *(("RGBA", "PNG"), ("RGBA", "TIFF"), ("CMYK", "JPEG"), ("CMYK", "TIFF")),
    ],
)
def test_colour_formats_give_the_same_picture(mode, kind):
    options = {} if kind == "TIFF" else {"quality": 100}
    assert_close(decode_photo(saved(RGB.convert(mode), kind, **options)), PICTURE)


def test_a_palette_is_looked_up():
    assert_close(decode_photo(saved(RGB.quantize(4), "PNG")), PICTURE)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_grey_stays_grey(kind):
    assert_close(decode_photo(saved(RGB.convert("L"), kind)), np.asarray(RGB.convert("L")))


@pytest.mark.parametrize("suffix", [".tiff", ".png"])
@pytest.mark.parametrize("white", [65535, 4095, 1023])
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[..., 0]], ids=["colour", "grey"])
def test_sixteen_bits_are_scaled_by_the_range_in_use(picture, white, suffix):
    deep = np.rint(picture * (white / 255)).astype(np.uint16)
    assert_close(decode_photo(cv2.imencode(suffix, deep)[1].tobytes()), picture)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation, kind):
    tagged = RGB.copy()
    tagged.getexif()[ExifTags.Base.Orientation] = orientation
    upright = np.asarray(ImageOps.exif_transpose(tagged))[..., ::-1]
    assert_close(decode_photo(saved(RGB, kind, exif=tagged.getexif())), upright)


def test_deep_colour_planes_are_refused_and_not_scrambled():
    file = io.BytesIO()
    planes = np.moveaxis(PICTURE, 2, 0).astype(np.uint16) * 257
    tifffile.imwrite(file, planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(PhotoError, match="interleaved"):
        decode_photo(file.getvalue())


def test_transparency_lies_over_white():
    assert (decode_photo(saved(Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG")) == 255).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_file_that_is_cut_short_is_refused(kind):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8))
    data = saved(noise, kind)
    with pytest.raises(PhotoError, match="damaged"):
        decode_photo(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("data", [b"", b"<html>401</html>", saved(RGB, "GIF")])
def test_other_files_are_refused(data):
    with pytest.raises(PhotoError, match="JPEG, PNG, TIFF"):
        decode_photo(data)


@pytest.mark.parametrize("size", [(9000, 8000), (40_000, 10), (100_000, 100_000)])
def test_too_many_pixels_are_refused_from_the_header(size):
    data = saved(RGB, "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + data[24:29]
    with pytest.raises(PhotoError, match="64 megapixels"):
        decode_photo(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
