"""Who may call a server."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gardenpath.errors import DeniedError, InputError
from gardenpath.inputs.text import read_text
from gardenpath.store.names import check_name

LEAST_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class User:
    name: str = "default"
    token: str = field(default="", repr=False)
    only_scores: bool = False


def read_users(environment: Mapping[str, str]) -> list[User]:
    """From the file that GARDENPATH_TOKENS names, or else the one user of GARDENPATH_TOKEN. None leaves it open."""
    if not (path := environment.get("GARDENPATH_TOKENS")):
        token = environment.get("GARDENPATH_TOKEN", "").strip()
        return [User(token=token)] if token else []
    users: list[User] = []
    for number, line in enumerate(read_text(Path(path)).splitlines(), start=1):
        match line.split():
            case [first, *_] if first.startswith("#"):
                continue
            case []:
                continue
            case [name, token, *scope] if len(token) >= LEAST_TOKEN_LENGTH and scope in ([], ["score"]):
                if "/" in name or any(user.token == token for user in users):
                    raise InputError(f"{path}, line {number}: a name has no slash, and a token has one line")
                check_name(name)
                users.append(User(name, token, bool(scope)))
            case _:
                raise InputError(
                    f"{path}, line {number}: write `NAME TOKEN` or `NAME TOKEN score`, "
                    f"with a token of at least {LEAST_TOKEN_LENGTH} characters"
                )
    if not users:
        raise InputError(f"{path} has no tokens")
    return users


def identify(users: list[User], authorization: str) -> User:
    """Compares with every token, each in constant time."""
    matches = [user for user in users if hmac.compare_digest(authorization.encode(), f"Bearer {user.token}".encode())]
    if users and not matches:
        raise DeniedError("the server refused the token; set GARDENPATH_TOKEN to the one you were given")
    return matches[0] if users else User()
