"""Trades a token for a cookie that scripts cannot read and other sites cannot send."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response

from service.api.access import CONSOLE_HEADER, COOKIE
from service.console.rendering import Screen

_LIFETIME_S = 30 * 24 * 3600  # the first token is shown only once, so the cookie outlives the window

router = APIRouter()


async def _from_the_console(request: Request) -> None:
    if CONSOLE_HEADER not in request.headers:
        raise HTTPException(403, "Only the console's own pages may do this.")


@router.get("/sign-in")
async def sign_in_page(request: Request) -> Response:
    return Screen(request, None).render("sign_in.html")


@router.post("/sign-in", status_code=204, dependencies=[Depends(_from_the_console)])
def sign_in(request: Request, response: Response, token: Annotated[str, Body(embed=True)]) -> None:
    if not token.isascii() or request.app.state.keys.caller(token) is None:
        raise HTTPException(401, "This token is unknown or has been revoked.")
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token, _LIFETIME_S, httponly=True, samesite="strict", secure=secure)


@router.post("/sign-out", status_code=204, dependencies=[Depends(_from_the_console)])
async def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
