"""The store as the services see it."""

from collections.abc import Mapping
from pathlib import Path

import platformdirs

from gardenpath.errors import InputError
from gardenpath.store.blobs import Blobs
from gardenpath.store.folder import Folder
from gardenpath.store.names import KINDS, Names
from gardenpath.store.objects import Objects
from gardenpath.store.results import Results


class Store:
    def __init__(self, environment: Mapping[str, str]) -> None:
        """Opens the store that GARDENPATH_STORE names."""
        self.objects = _open(environment)
        self.environment = {**environment, "GARDENPATH_STORE": self.objects.url}
        self.blobs = Blobs(self.objects)
        self.results = Results(self.objects, self.blobs)

    def names(self, user: str) -> Names:
        return Names(self.objects, user)

    def named_blob(self, user: str, name: str, kinds: tuple[str, ...] = KINDS) -> tuple[str, str]:
        """The kind and the digest of what a name stands for."""
        kind, key = self.names(user).resolve(name, kinds)
        return kind, self.results.get(key).blobs[kind]


def _open(environment: Mapping[str, str]) -> Objects:
    url = environment.get("GARDENPATH_STORE")
    if not url:
        return Folder(platformdirs.user_data_path("gardenpath") / "store")
    if url.startswith("s3://"):
        from gardenpath.store.s3 import Bucket  # A laptop need not wait for minio to load.

        return Bucket(url, environment)
    if "://" in url:
        raise InputError(f"GARDENPATH_STORE must be a folder or s3://bucket/prefix, not {url}")
    return Folder(Path(url))
