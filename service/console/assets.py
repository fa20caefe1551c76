"""Styles and scripts. Their address changes with their content, so browsers may keep them for good."""

from hashlib import sha256
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Response

from service.report.document import STYLE

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {"base.css": STYLE.encode()} | {
    file.name: file.read_bytes() for file in files("service.console").joinpath("static").iterdir()
}
_VERSION = sha256(b"".join(_FILES[name] for name in sorted(_FILES))).hexdigest()[:12]
STATIC = f"/static/{_VERSION}"
FOR_GOOD = {"Cache-Control": "private, max-age=31536000, immutable"}

router = APIRouter()


@router.get(STATIC + "/{name}")
async def asset(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name], media_type=_MEDIA_TYPES.get(PurePath(name).suffix), headers=FOR_GOOD)
