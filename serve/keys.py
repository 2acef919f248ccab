"""Keys for one data set, and expiring keys for one user of it.

A key is a JSON Web Token. Its signing secret is made from RECGRAPH_TOKEN and a random salt in the database: so a new
token ends every key, a copy of the database can't forge one, and a key's holder can't test guesses at the token.

A data key has a row, and ends with it. A user key is not stored. It ends with the data key that issued it, if one
did, and it records how often its user's keys had been revoked, so that the next revocation ends it.
"""

import hmac
import math
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

import jwt
from typing_extensions import TypedDict

from ..core.errors import RecgraphError
from ..core.hashing import hash_text
from ..core.settings import read_settings
from ..core.sql import SqlDatabase, open_live_database
from ..core.text import truncate
from ..graphs.context import Context
from ..graphs.nodes.intake import validate_text
from ..graphs.runtime.resources import Resources

KeyKind = Literal["data", "user"]
DEFAULT_USER_KEY_SECONDS = 3600
MAX_USER_KEY_SECONDS = 30 * 86_400
MAX_DATA_KEY_SECONDS = 3650 * 86_400
MAX_LABEL_LENGTH = 200
_PREFIXES: dict[KeyKind, str] = {"data": "rgdata_", "user": "rguser_"}
_ALGORITHM = "HS256"
_ALL_USERS = ""
_TABLES = (
    "CREATE TABLE IF NOT EXISTS key_salt (id INTEGER PRIMARY KEY, salt TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS data_keys (
        id TEXT PRIMARY KEY,
        data TEXT NOT NULL,
        label TEXT NOT NULL,
        created DOUBLE PRECISION NOT NULL,
        expires BIGINT
    )""",
    "CREATE TABLE IF NOT EXISTS key_revocations (data_hash TEXT NOT NULL, user_hash TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS key_revocations_by_user ON key_revocations (data_hash, user_hash)",
)
_COUNT_REVOCATIONS = "SELECT count(*) FROM key_revocations WHERE data_hash = ? AND user_hash IN (?, ?)"
_COUNT_DATA_KEYS = "SELECT count(*) FROM data_keys WHERE id = ?"


class NewKey(TypedDict):
    """A key that was just made. It can't be shown again."""

    key: str
    id: str | None
    """What revokes a data key. A user key has none."""
    data: str
    user: str | None
    expires: str | None


class KeyRecord(TypedDict):
    """What is kept of a data key."""

    id: str
    data: str
    label: str
    created: str
    expires: str | None


class InvalidKeyError(RecgraphError):
    """A key is forged, has expired or was revoked."""


@dataclass(frozen=True)
class Grant:
    """What a valid key may reach."""

    data_hash: str
    """`hash_data_name` of the data set, whose name may be a path that no browser should read."""
    user: str | None
    """None for a data key, which acts for all the data set's users."""
    data_key_id: str | None
    """A data key's own id, or for a user key that of the data key that issued it."""
    expires: int | None

    @property
    def kind(self) -> KeyKind:
        """Whether it is a data key or a user key."""
        return "data" if self.user is None else "user"


def create_key(data: str, user: str | None = None, expires_in: float | None = None, label: str = "") -> NewKey:
    """Make a key that works on every server with this RECGRAPH_TOKEN and this home folder or database.

    Args:
        data: The data set, as `Context(data=...)` takes it.
        user: The one user whom the key acts for. With None it acts for all the data set's users.
        expires_in: The seconds for which it works. By default a user key lasts an hour, and a data key until it is
            revoked. A user key can last 30 days at most.
        label: What `list_keys` shows of a data key, such as who holds it.

    Returns:
        `{"key", "id", "data", "user", "expires"}`. The key is not stored, and can't be shown again.

    Raises:
        RecgraphError: RECGRAPH_TOKEN is not set, there is no such data set, or another argument is invalid.
    """
    return _open_store().create(_resolve_data_name(data), user, expires_in, label)


def list_keys(data: str | None = None) -> list[KeyRecord]:
    """Return the data keys of one data set, or with None of all, oldest first. User keys are not stored."""
    records = _open_store().list_data_keys()
    if data is None:
        return records
    name = _resolve_data_name(data)
    return [record for record in records if record["data"] == name]


def revoke_key(key_id: str) -> None:
    """End a data key, and the user keys that it issued. Raises `RecgraphError` if no key has this id."""
    if not _open_store().revoke(key_id):
        raise RecgraphError(f"There is no key {truncate(key_id, 40)!r}. `recgraph keys list` shows the ids.")


def revoke_user_keys(data: str, user: str | None = None) -> None:
    """End the keys that one user of a data set holds now, or with None those of all its users."""
    _open_store().revoke_user_keys(_resolve_data_name(data), user)


def read_token() -> str | None:
    """Return RECGRAPH_TOKEN, or None if it is unset. Raises `RecgraphError` if it is malformed."""
    secret = read_settings().token
    if secret is None:
        return None
    token = secret.get_secret_value().strip()
    if not (token and token.isascii() and token.isprintable()):
        raise RecgraphError("RECGRAPH_TOKEN must be printable ASCII text. Make one with `openssl rand -hex 24`.")
    return token


def is_key(credentials: str) -> bool:
    """Return whether a bearer credential has the form of a key, valid or not."""
    return credentials.startswith(tuple(_PREFIXES.values()))


def hash_data_name(name: str) -> str:
    """Return what a key holds in the place of its data set's name."""
    return hash_text(name, 32)


class KeyStore:
    """Makes, checks and revokes keys. `data` is always the name of a `DataSource`.

    Args:
        database: What `open_live_database` returns. It is first used when a key is.
        token: RECGRAPH_TOKEN. Without it keys can be listed and revoked, but not made or checked.
    """

    def __init__(self, database: SqlDatabase, token: str | None) -> None:
        self._database = database
        self._token = token
        self._secret: bytes | None = None

    def create(
        self, data: str, user: str | None, expires_in: float | None, label: str, issuer: Grant | None = None
    ) -> NewKey:
        """Make a key, as `create_key` does. A user key ends no later than `issuer`, the data key that asks for it."""
        secret = self._load_secret()
        claims: dict[str, Any] = {"data": hash_data_name(data)}
        kind: KeyKind = "data" if user is None else "user"
        key_id = None
        if user is None:
            expires = None if expires_in is None else _compute_expiry(expires_in, MAX_DATA_KEY_SECONDS)
            key_id = claims["key"] = self._insert_data_key(data, label, expires)
        else:
            if label:
                raise RecgraphError("A user key is not stored, so it has no label. Leave the label out.")
            user = _validate_user(user)
            lifetime = DEFAULT_USER_KEY_SECONDS if expires_in is None else expires_in
            expires = _compute_expiry(lifetime, MAX_USER_KEY_SECONDS)
            if issuer:
                claims["key"] = issuer.data_key_id
                expires = min(expires, issuer.expires or expires)
            ((revocations,),) = self._execute(_COUNT_REVOCATIONS, claims["data"], _ALL_USERS, _hash_user(user))
            claims |= {"sub": user, "revocations": revocations}
        if expires is not None:
            claims["exp"] = expires
        key = _PREFIXES[kind] + jwt.encode(claims, secret, _ALGORITHM)
        return NewKey(key=key, id=key_id, data=data, user=user, expires=_format_optional_time(expires))

    def verify(self, key: str) -> Grant:
        """Return what a key may reach. This reads the database, so a revocation counts at once on every server.

        Raises:
            InvalidKeyError: The key is forged, has expired or was revoked.
        """
        try:
            claims = jwt.decode(key.partition("_")[2], self._load_secret(), [_ALGORITHM])
        except jwt.ExpiredSignatureError:
            raise InvalidKeyError("This key has expired. Ask for a new one.") from None
        except jwt.InvalidTokenError:
            raise InvalidKeyError(
                "This key is damaged, or was made with another RECGRAPH_TOKEN or database. Ask for a new one."
            ) from None
        grant = Grant(claims["data"], claims.get("sub"), claims.get("key"), claims.get("exp"))
        if self._is_revoked(grant, claims.get("revocations")):
            raise InvalidKeyError("This key was revoked. Ask for a new one.")
        return grant

    def list_data_keys(self) -> list[KeyRecord]:
        """Return all data keys, oldest first."""
        rows = self._execute("SELECT id, data, label, created, expires FROM data_keys ORDER BY created")
        return [
            KeyRecord(
                id=key_id, data=data, label=label, created=_format_time(created), expires=_format_optional_time(expires)
            )
            for key_id, data, label, created, expires in rows
        ]

    def revoke(self, key_id: str) -> bool:
        """End a data key and the user keys that it issued. Return False if there is none of this id."""
        if not (key_id.isascii() and key_id.isalnum()):
            return False
        return bool(self._execute("DELETE FROM data_keys WHERE id = ? RETURNING id", key_id))

    def revoke_user_keys(self, data: str, user: str | None) -> None:
        """End the keys that one user holds now, or with None those of all the data set's users."""
        user_hash = _ALL_USERS if user is None else _hash_user(_validate_user(user))
        self._execute("INSERT INTO key_revocations VALUES (?, ?)", hash_data_name(data), user_hash)

    def _insert_data_key(self, data: str, label: str, expires: int | None) -> str:
        if len(label) > MAX_LABEL_LENGTH or not label.isprintable():
            raise RecgraphError(f"The label is too long, or not plain text. Give up to {MAX_LABEL_LENGTH} characters.")
        key_id = secrets.token_hex(8)
        self._execute("INSERT INTO data_keys VALUES (?, ?, ?, ?, ?)", key_id, data, label, time.time(), expires)
        return key_id

    def _is_revoked(self, grant: Grant, revocations_at_issue: int | None) -> bool:
        if grant.data_key_id and self._execute(_COUNT_DATA_KEYS, grant.data_key_id) != [(1,)]:
            return True
        if grant.user is None:
            return False
        ((revocations,),) = self._execute(_COUNT_REVOCATIONS, grant.data_hash, _ALL_USERS, _hash_user(grant.user))
        return revocations != revocations_at_issue

    def _load_secret(self) -> bytes:
        if not self._token:
            raise RecgraphError(
                "Keys need RECGRAPH_TOKEN: they are signed with it, and a server without it is open to all its "
                "callers. Set it here to the value that the servers have."
            )
        if self._secret is None:
            self._execute("INSERT INTO key_salt VALUES (1, ?) ON CONFLICT DO NOTHING", secrets.token_hex(32))
            ((salt,),) = self._execute("SELECT salt FROM key_salt")
            self._secret = hmac.digest(salt.encode(), self._token.encode(), "sha256")
        return self._secret

    def _execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        self._database.create_tables(*_TABLES)
        return self._database.execute(statement, *values)


def _open_store() -> KeyStore:
    return _get_store(open_live_database(read_settings()), read_token())


@lru_cache(maxsize=1)
def _get_store(database: SqlDatabase, token: str | None) -> KeyStore:
    return KeyStore(database, token)


def _resolve_data_name(data: str) -> str:
    if not data:
        raise RecgraphError("No data set is named. Give the name that the server's --data has.")
    return Resources(Context(data=data)).source.name


def _validate_user(user: str) -> str:
    return validate_text(str(user), "user's name", allow_empty=False)


def _hash_user(user: str) -> str:
    return hash_text(user, 32)


def _compute_expiry(lifetime: float, max_lifetime: int) -> int:
    if not (isinstance(lifetime, int | float) and 0 < lifetime <= max_lifetime):
        raise RecgraphError(
            f"A key can't last {lifetime!r} seconds. Give more than 0, and for this kind at most {max_lifetime:,}."
        )
    return math.ceil(time.time() + lifetime)


def _format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _format_optional_time(seconds: float | None) -> str | None:
    return None if seconds is None else _format_time(seconds)
