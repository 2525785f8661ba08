"""Objects in a bucket, through calls that every S3 server has."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, BinaryIO
from urllib.parse import urlsplit

import platformdirs
import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from gardenpath.errors import InputError, UnavailableError
from gardenpath.settings import fingerprint

PART_BYTES = 16 << 20


class Bucket:
    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        needed = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        if missing := [name for name in needed if not environment.get(name)]:
            raise InputError(f"the store {url} needs {', '.join(missing)} to be set")
        server = urlsplit(environment["AWS_ENDPOINT_URL"])
        if server.scheme not in ("http", "https"):
            raise InputError("AWS_ENDPOINT_URL must start with http:// or https://")
        self.url = url
        self.locks = platformdirs.user_cache_path("gardenpath") / "locks" / fingerprint([server.netloc, url])
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._client = Minio(
            server.netloc,
            access_key=environment["AWS_ACCESS_KEY_ID"],
            secret_key=environment["AWS_SECRET_ACCESS_KEY"],
            secure=server.scheme == "https",
            region=environment.get("AWS_REGION"),
            # The client's own pool waits five minutes for each of six tries.
            http_client=urllib3.PoolManager(
                maxsize=32,
                timeout=urllib3.Timeout(connect=5, read=60),
                retries=urllib3.Retry(total=4, backoff_factor=0.2, status_forcelist=[500, 502, 503, 504]),
                ca_certs=environment.get("AWS_CA_BUNDLE"),
            ),
        )

    def write(self, key: str, source: BinaryIO) -> None:
        size = source.seek(0, os.SEEK_END)
        source.seek(0)
        with self._errors():
            self._client.put_object(self._bucket, self._prefix + key, source, size, part_size=PART_BYTES)

    def read(self, key: str) -> bytes | None:
        buffer = BytesIO()
        return buffer.getvalue() if self._download(key, buffer) else None

    @contextmanager
    def as_file(self, key: str) -> Iterator[Path | None]:
        with tempfile.NamedTemporaryFile(prefix="gardenpath-") as file:
            found = self._download(key, file)
            file.flush()
            yield Path(file.name) if found else None

    def exists(self, key: str) -> bool:
        with self._errors():
            self._client.stat_object(self._bucket, self._prefix + key)
            return True
        return False

    def keys(self, folder: str) -> Iterator[str]:
        with self._errors():
            for entry in self._client.list_objects(self._bucket, self._prefix + folder, recursive=True):
                yield str(entry.object_name).removeprefix(self._prefix)

    def unfinished(self) -> Iterator[str]:
        """The parts of an unfinished upload are no objects: it is for the server to expire them."""
        return iter(())

    def delete(self, key: str) -> None:
        with self._errors():
            self._client.remove_object(self._bucket, self._prefix + key)

    def _download(self, key: str, target: IO[bytes]) -> bool:
        with self._errors(), self._client.get_object(self._bucket, self._prefix + key) as response:
            shutil.copyfileobj(response, target, 1 << 20)
            return True
        return False

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Passes over a missing key, and explains any other failure."""
        try:
            yield
        except S3Error as error:
            if error.code != "NoSuchKey":
                raise UnavailableError(f"the store {self.url} refused: {error.message} ({error.code})") from error
        except (MinioException, urllib3.exceptions.HTTPError) as error:
            cause = getattr(error, "reason", error)
            raise UnavailableError(f"the store {self.url} cannot be reached: {cause}") from error
        except ValueError as error:
            raise InputError(f"the store {self.url}: {error}") from error
