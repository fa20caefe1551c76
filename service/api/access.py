"""Who is calling, and what they may do."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from service.lab.lab import Lab
from service.lab.tokens import Caller, digest, valid_tokens

COOKIE = "beadloop"
# No other site can add a header to a request without our leave, not even one on another port of this host.
CONSOLE_HEADER = "X-Beadloop-Console"

_bearer = HTTPBearer(auto_error=False, description="BEADLOOP_TOKEN, or a token that `beadloop token` made.")


class Keys:
    """The valid tokens. The last ones seen are kept, so that a stop does not depend on the database."""

    def __init__(self, lab: Lab, admin_token: str | None) -> None:
        self._lab = lab
        self._given = {digest(admin_token): Caller("BEADLOOP_TOKEN", "admin")} if admin_token else {}
        self._stored: dict[str, Caller] = {}

    def refresh(self) -> None:
        with self._lab.db.read() as session:
            self._stored = valid_tokens(session)

    def remembered(self, token: str) -> Caller | None:
        return self._given.get(digest(token)) or self._stored.get(digest(token))

    def caller(self, token: str) -> Caller | None:
        if digest(token) not in self._given:
            self.refresh()
        return self.remembered(token)


async def _token(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    if bearer:
        return bearer.credentials
    if COOKIE in request.cookies and (request.method == "GET" or CONSOLE_HEADER in request.headers):
        return request.cookies[COOKIE]
    raise _unknown()


def _unknown() -> HTTPException:
    return HTTPException(
        401, "Send a valid token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
    )


def _in_role(role: str) -> Callable[..., Caller]:
    def check(request: Request, token: Annotated[str, Depends(_token)]) -> Caller:
        caller: Caller | None = request.app.state.keys.caller(token)
        if caller is None:
            raise _unknown()
        if not caller.may(role):
            raise HTTPException(
                403, f"This needs the role {role}, and the token {caller.name!r} has {caller.role}."
            )
        return caller

    return check


async def _anyone(request: Request, token: Annotated[str, Depends(_token)]) -> Caller:
    # Outside the routes' thread pool, which a hanging database can fill.
    keys: Keys = request.app.state.keys
    if caller := keys.remembered(token) or await asyncio.to_thread(keys.caller, token):
        return caller
    raise _unknown()


Token = Annotated[str, Depends(_token)]
VIEWER = Depends(_in_role("viewer"))
Viewer = Annotated[Caller, VIEWER]
Operator = Annotated[Caller, Depends(_in_role("operator"))]
Admin = Annotated[Caller, Depends(_in_role("admin"))]
Anyone = Annotated[Caller, Depends(_anyone)]
