"""Named access tokens. They are long and random, so a plain hash keeps them safe in the database."""

import secrets
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.errors import ConflictError
from service.lab.events import record
from service.lab.requests import TokenRequest
from service.storage.database import get, insert_if_absent
from service.storage.tables import TokenRow, now

ROLES = ("viewer", "operator", "admin")  # each may do what the ones before it may


@dataclass(frozen=True)
class Caller:
    name: str
    role: str

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def create_token(session: Session, request: TokenRequest, actor: str) -> tuple[TokenRow, str]:
    """Gives the secret, which cannot be had again."""
    secret = f"bl_{secrets.token_urlsafe(32)}"
    insert_if_absent(session, TokenRow, name=request.name, role=request.role, sha256=digest(secret))
    token = session.scalar(select(TokenRow).filter_by(sha256=digest(secret)))
    if token is None:
        raise ConflictError(
            f"The name {request.name!r} is taken. Revoked tokens keep theirs, for the audit trail."
        )
    record(session, "token.created", actor, name=request.name, role=request.role)
    return token, secret


def revoke_token(session: Session, token_id: int, actor: str) -> TokenRow:
    token = get(session, TokenRow, token_id)
    if token.revoked_at is None:
        token.revoked_at = now()
        record(session, "token.revoked", actor, name=token.name)
    return token


def valid_tokens(session: Session) -> dict[str, Caller]:
    """By digest."""
    tokens = session.execute(select(TokenRow.sha256, TokenRow.name, TokenRow.role).filter_by(revoked_at=None))
    return {key: Caller(name, role) for key, name, role in tokens}


def first_token(session: Session) -> str | None:
    """Makes an admin token if the lab has never had a token."""
    if session.scalar(select(TokenRow.id).limit(1)):
        return None
    return create_token(session, TokenRequest(name="admin", role="admin"), "first start")[1]
