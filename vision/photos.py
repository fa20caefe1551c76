"""Photo files to arrays and back. An image is uint8: (height, width) grey or (height, width, 3) BGR."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION, TiffImageFile

MAX_PIXELS = 64_000_000
MAX_SIDE_PX = 32_000  # OpenCV's warps address pixels with 16 bits
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_TOO_LARGE = (
    f"The photo is too large: the limit is {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE_PX} px a side."
)


class PhotoError(ValueError):
    """The data is not a photo that can be used."""


def decode_photo(data: bytes) -> np.ndarray:
    """The photo upright (by its EXIF orientation), with any transparency laid over white."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of sizes that are refused below
            photo = Image.open(io.BytesIO(data), formats=_FORMATS)
        too_large = photo.width * photo.height > MAX_PIXELS or max(photo.size) > MAX_SIDE_PX
        is_planar = _is_deep_and_planar(photo)
        pixels = None if too_large or is_planar else _pixels(photo, data)
    except Image.DecompressionBombError:
        too_large = True
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        raise PhotoError(f"The photo is damaged, or is not one of {', '.join(_FORMATS)}.") from error
    if too_large:
        raise PhotoError(_TOO_LARGE)
    if is_planar:
        raise PhotoError("A 16-bit TIFF with a plane for each colour cannot be read. Save it interleaved.")
    if pixels is None:
        raise PhotoError("The photo is damaged or cut short.")
    return as_image(pixels)


def _is_deep_and_planar(photo: Image.Image) -> bool:
    """OpenCV would scramble such a file without a word."""
    if not isinstance(photo, TiffImageFile) or len(photo.getbands()) == 1:
        return False
    return photo.tag_v2.get(PLANAR_CONFIGURATION) == 2 and max(photo.tag_v2.get(BITSPERSAMPLE, (1,))) > 8


def _pixels(photo: Image.Image, data: bytes) -> np.ndarray | None:
    if photo.has_transparency_data:
        upright = ImageOps.exif_transpose(photo).convert("RGBA")
        flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        return cv2.cvtColor(np.asarray(flat), cv2.COLOR_RGBA2BGR)
    # Pillow would drop the low byte of 16-bit colour, where a 12-bit camera keeps most of its range.
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)


def as_image(pixels: np.ndarray) -> np.ndarray:
    """Any grey or colour array as an image. Floats run from 0 to 1, or to 255."""
    pixels = np.asarray(pixels)
    if pixels.ndim == 3 and pixels.shape[2] in (1, 4):
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3]
    if pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (3,)) or min(pixels.shape[:2]) < 2:
        raise PhotoError(f"An array of shape {pixels.shape} is not a grey or colour photo.")
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        # Cameras of 10, 12 and 14 bits save 16-bit files without filling them.
        ranges = (1, 255) if pixels.dtype.kind == "f" else (255, 1023, 4095, 16383, 65535)
        brightest = float(values.max())
        white = next((top for top in ranges if brightest <= top), brightest)
        pixels = np.rint(np.clip(values * (255 / white), 0, 255)).astype(np.uint8)
    return np.ascontiguousarray(pixels)


def as_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def as_colour(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def encode_jpeg(image: np.ndarray, quality: int = 92) -> bytes:
    return cv2.imencode(".jpg", as_image(image), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
