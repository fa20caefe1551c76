from datetime import datetime

from fastapi import APIRouter, Request
from sqlalchemy import select

from service.api.access import Admin
from service.api.common import Page, Paging, RowId, TheLab
from service.lab.requests import TokenRequest
from service.lab.tokens import create_token, revoke_token
from service.lab.views import Shown
from service.storage.tables import TokenRow

router = APIRouter(prefix="/tokens", tags=["tokens"])


class TokenView(Shown):
    id: int
    name: str
    role: str
    created_at: datetime
    revoked_at: datetime | None


class NewToken(TokenView):
    token: str
    """Shown this once; only its hash is stored."""


@router.post("", status_code=201)
def make_token(request: Request, lab: TheLab, caller: Admin, wanted: TokenRequest) -> NewToken:
    with lab.db.write() as session:
        row, secret = create_token(session, wanted, caller.name)
    request.app.state.keys.refresh()
    return NewToken(**dict(TokenView.model_validate(row)), token=secret)


@router.get("")
def list_tokens(lab: TheLab, caller: Admin, paging: Paging) -> Page[TokenView]:
    with lab.db.read() as session:
        return paging.page(session, select(TokenRow), TokenRow, TokenView.model_validate)


@router.delete("/{token_id}")
def revoke(request: Request, lab: TheLab, caller: Admin, token_id: RowId) -> TokenView:
    with lab.db.write() as session:
        row = revoke_token(session, token_id, caller.name)
    request.app.state.keys.refresh()
    return TokenView.model_validate(row)
