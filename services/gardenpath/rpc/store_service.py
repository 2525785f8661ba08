"""The Store API, which every server offers."""

import tempfile
from collections.abc import Iterator

import grpc
from google.protobuf.empty_pb2 import Empty

from gardenpath.errors import NotFoundError
from gardenpath.rpc.guard import caller
from gardenpath.rpc.status import CHUNK_BYTES
from gardenpath.store.store import Store
from gardenpath.v1 import store_pb2_grpc
from gardenpath.v1.store_pb2 import Blob, Chunk, ListRequest, Name


class StoreService(store_pb2_grpc.StoreServicer):
    def __init__(self, store: Store) -> None:
        self._store = store

    def Upload(self, request_iterator: Iterator[Chunk], context: grpc.ServicerContext) -> Blob:
        with tempfile.SpooledTemporaryFile(16 * CHUNK_BYTES) as file:
            for chunk in request_iterator:
                file.write(chunk.data)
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
