"""`ls`, `rm` and `get`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gardenpath.errors import InputError
from gardenpath.rpc.client import connect
from gardenpath.store.folder import replacing
from gardenpath.v1.store_pb2 import ListRequest, Name

if TYPE_CHECKING:  # The readers of tables and text are slow to load, and not needed here.
    from gardenpath.api.arguments import File

_EXTENSIONS = {"checkpoint": ".safetensors", "table": ".parquet"}


def ls(prefix: str = "") -> pd.DataFrame:
    """The names of your checkpoints and tables."""
    with connect() as services:
        return _listing(services.persist(lambda: list(services.store.List(ListRequest(prefix=prefix)))))


def rm(name: str) -> pd.DataFrame:
    """Removes one of your names, and all below it. The results stay until the store's operator runs `gc`."""
    with connect() as services:
        return _listing(services.store.Remove(Name(name=name)))


def _listing(found: Iterable[Name]) -> pd.DataFrame:
    names = [(name.name, name.kind) for name in found]
    names.sort(key=lambda entry: re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry[0]))
    return pd.DataFrame(names, columns=["name", "kind"])


def get(name: str, out: File | None = None) -> Path:
    """Saves a checkpoint as safetensors, or a table as Parquet, and returns the path."""
    with connect() as services:
        found = services.store.Resolve(Name(name=name))
        usual = re.sub(r"[^\w-]+", "-", name).strip("-") + _EXTENSIONS[found.kind]
        path = Path(out or ".")
        if path.is_dir() and (path := path / usual).exists():
            raise InputError(f"{path} exists; name it as the output to replace it")
        if path.suffix in (".csv", ".tsv", ".txt", ".xlsx"):
            raise InputError(f"{path}: a {found.kind} is saved as {_EXTENSIONS[found.kind]}")
        with replacing(path) as file:
            services.download_to(found.digest, file)
    return path
