"""Named data sets, written `dataset:NAME` where a file is expected."""

import json
import os
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import platformdirs

from gardenpath.errors import DamagedError, InputError, UnavailableError, nearest

PREFIX = "dataset:"


def locate(file: str, folder: Path) -> list[Path]:
    """The files of a data set, or the one file that a path names, relative to a folder."""
    if file.startswith(PREFIX):
        if packaged := _dataset(file).get("packaged"):
            return [Path(__file__).with_name(packaged)]
        return [_fetch(**entry) for entry in _dataset(file)["files"]]
    path = folder / Path(file).expanduser()
    if not path.exists() or path.is_dir():
        neighbours = [other.name for other in path.parent.glob("*") if other.is_file()]
        raise InputError(f"{path}: there is no such file; {nearest(path.name, neighbours)}")
    return [path]


def locate_one(file: str, folder: Path) -> Path:
    paths = locate(file, folder)
    if len(paths) > 1:
        raise InputError(f"{file} has {len(paths)} files, where one is needed")
    return paths[0]


def credit(file: str) -> str | None:
    return _dataset(file)["credit"] if file.startswith(PREFIX) else None


def _dataset(file: str) -> dict[str, Any]:
    name = file.removeprefix(PREFIX).strip()
    if name not in _catalogue():
        raise InputError(f"there is no data set {name!r}; {nearest(name, _catalogue())}")
    return _catalogue()[name]


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    return dict(json.loads(resources.files(__package__).joinpath("datasets.json").read_bytes()))


def _fetch(file: str, url: str, sha256: str) -> Path:
    import pooch  # Slow to load, and most commands name no data set.

    if folder := os.environ.get("GARDENPATH_DATA"):
        path = Path(folder, file)
        if not path.is_file():
            raise InputError(f"GARDENPATH_DATA has no {path}; download it from {url}")
        if pooch.file_hash(path) != sha256:
            raise DamagedError(f"{path} differs from the published file; download it again from {url}")
        return path
    cached = platformdirs.user_cache_path("gardenpath") / "data" / file
    try:
        return Path(pooch.retrieve(url, sha256, cached.name, cached.parent))
    except ValueError as error:
        raise DamagedError(f"{url} did not match its SHA-256, and was not kept") from error
    except OSError as error:
        raise UnavailableError(
            f"cannot download {url} ({type(error).__name__}). "
            f"Without internet, set GARDENPATH_DATA to a folder that holds {file}"
        ) from error
