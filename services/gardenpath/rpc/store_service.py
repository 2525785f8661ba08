"""The Store API, which every server offers."""

import tempfile
from collections.abc import Iterator

import grpc
from google.protobuf.empty_pb2 import Empty

from gardenpath.errors import InputError, NotFoundError, nearest
from gardenpath.rpc.guard import caller
from gardenpath.rpc.status import CHUNK_BYTES
from gardenpath.store.store import Store
from gardenpath.v1 import store_pb2_grpc
from gardenpath.v1.store_pb2 import Blob, Chunk, ListRequest, Name

MAX_UPLOAD_BYTES = 64 << 30


class StoreService(store_pb2_grpc.StoreServicer):
    def __init__(self, store: Store) -> None:
        self._store = store

    def Upload(self, request_iterator: Iterator[Chunk], context: grpc.ServicerContext) -> Blob:
        with tempfile.SpooledTemporaryFile(16 * CHUNK_BYTES) as file:
            for chunk in request_iterator:
                file.write(chunk.data)
                if file.tell() > MAX_UPLOAD_BYTES:
                    raise InputError(f"an upload may have {MAX_UPLOAD_BYTES >> 30} GiB at the most")
            return Blob(digest=self._store.blobs.add_stream(file))

    def Download(self, request: Blob, context: grpc.ServicerContext) -> Iterator[Chunk]:
        with self._store.blobs.as_file(request.digest) as path, path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                yield Chunk(data=data)

    def Find(self, request: Blob, context: grpc.ServicerContext) -> Empty:
        if request.digest not in self._store.blobs:
            raise NotFoundError(f"the store has no blob {request.digest}")
        return Empty()

    def List(self, request: ListRequest, context: grpc.ServicerContext) -> Iterator[Name]:
        for name, kind in self._store.names(caller.get()):
            if name.startswith(request.prefix):
                yield Name(name=name, kind=kind)

    def Resolve(self, request: Name, context: grpc.ServicerContext) -> Name:
        kind, digest = self._store.named_blob(caller.get(), request.name)
        return Name(name=request.name, kind=kind, digest=digest)

    def Remove(self, request: Name, context: grpc.ServicerContext) -> Iterator[Name]:
        names = self._store.names(caller.get())
        known, stem = list(names), request.name.removesuffix("/")
        if not (chosen := [(name, kind) for name, kind in known if f"{name}/".startswith(f"{stem}/")]):
            raise NotFoundError(f"you have no name {stem!r}; {nearest(stem, (name for name, _ in known))}")
        for name, kind in chosen:
            names.remove(name, kind)
            yield Name(name=name, kind=kind)
