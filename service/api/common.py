"""What most routes need: the lab, pages of rows, and files in replies."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel
from sqlalchemy import Select
from sqlalchemy.orm import Session
lazy from PIL import Image

from service.lab.lab import Lab
from service.lab.thinker import Thinker
from service.storage.database import MAX_ID
from service.storage.tables import Numbered


async def _lab(request: Request) -> Lab:
    lab: Lab = request.app.state.lab
    return lab


async def _thinker(request: Request) -> Thinker:
    thinker: Thinker = request.app.state.thinker
    return thinker


TheLab = Annotated[Lab, Depends(_lab)]
TheThinker = Annotated[Thinker, Depends(_thinker)]
RowId = Annotated[int, Path(examples=[1])]


async def _printer(lab: TheLab, name: Annotated[str, Path(examples=["sim"])]) -> str:
    lab.settings.printer(name)
    return name


KnownPrinter = Annotated[str, Depends(_printer)]


class Page[Item](BaseModel, use_attribute_docstrings=True):
    items: list[Item]
    next: str | None
    """The address of the next page."""


@dataclass
class Pager:
    """Pages by id, so that a page costs the same wherever it is, and new rows shift nothing."""

    request: Request
    cursor: Annotated[int | None, Query(ge=0, le=MAX_ID, description="The last id of the page before.")] = (
        None
    )
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def page[Item](
        self,
        session: Session,
        query: Select[Any],
        table: type[Numbered],
        show: Callable[[Any], Item],
        newest_first: bool = False,
    ) -> Page[Item]:
        if self.cursor is not None:
            query = query.where(table.id < self.cursor if newest_first else table.id > self.cursor)
        rows = session.scalars(
            query.order_by(table.id.desc() if newest_first else table.id).limit(self.limit + 1)
        ).all()
        following = None
        if len(rows) > self.limit:
            url = self.request.url.include_query_params(cursor=rows[self.limit - 1].id)
            following = f"{url.path}?{url.query}"
        return Page(items=[show(row) for row in rows[: self.limit]], next=following)


Paging = Annotated[Pager, Depends()]


def gives(media_type: str) -> dict[str, Any]:
    """Route options for a reply that is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def download(content: str | bytes, media_type: str, filename: str) -> Response:
    """`filename` is ours, never a user's text."""
    return Response(
        content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{filename}"'}
    )


def photo_reply(data: bytes) -> Response:
    """A stored photo, as the camera gave it."""
    with Image.open(BytesIO(data)) as image:
        return Response(data, media_type=image.get_format_mimetype())
