import os

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from gardenpath.errors import DeniedError, InputError, UnavailableError
from gardenpath.rpc.client import connect
from gardenpath.rpc.server import SERVICES, serving
from gardenpath.v1.stats_pb2 import FitRequest
from tests.support import free_port, server_process


@pytest.fixture(scope="module")
def address():
    with server_process(environment={"GARDENPATH_TOKEN": "right"}) as (address, _):
        yield address


def test_health_checks_need_no_token(address):
    with grpc.insecure_channel(address) as channel:
        for service in ("", "gardenpath.v1.Scorer"):
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
            assert answer.status == answer.SERVING


@pytest.mark.parametrize("metadata", [[], [("authorization", "Bearer wrong")]])
def test_every_method_refuses_a_missing_or_wrong_token(address, metadata):
    services = [
        descriptor_pool.Default().FindServiceByName(f"gardenpath.v1.{name.title()}") for name in (*SERVICES, "store")
    ]
    with grpc.insecure_channel(address) as channel:
        for method in (f"/{service.full_name}/{method.name}" for service in services for method in service.methods):
            with pytest.raises(grpc.RpcError) as refusal:
                list(channel.stream_stream(method)(iter([b""]), metadata=metadata))
            assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED, method


def test_reflection_describes_the_services():
    with server_process("stats") as (address, _), grpc.insecure_channel(address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert {"gardenpath.v1.Stats", "gardenpath.v1.Store"} <= set(database.get_services())
        assert (
            "Fit" in descriptor_pool.DescriptorPool(database).FindServiceByName("gardenpath.v1.Stats").methods_by_name
        )


def test_a_blob_larger_than_a_message_goes_both_ways(address):
    data = os.urandom(70 << 20)
    with connect({"GARDENPATH_ENDPOINT": address, "GARDENPATH_TOKEN": "right"}) as services:
        assert services.download(services.upload(data)) == data


def test_a_servers_error_is_raised_as_itself(address):
    environment = {"GARDENPATH_ENDPOINT": address}
    with pytest.raises(DeniedError, match="GARDENPATH_TOKEN"), connect(environment) as services:
        services.upload(b"x")
    with (
        pytest.raises(InputError, match="table: this is required"),
        connect(environment | {"GARDENPATH_TOKEN": "right"}) as services,
    ):
        services.stats.Fit(FitRequest())


def test_an_unreachable_endpoint_is_named():
    endpoint = f"127.0.0.1:{free_port()}"
    with pytest.raises(UnavailableError, match=endpoint), connect({"GARDENPATH_ENDPOINT": endpoint}) as services:
        services.upload(b"x")


def test_a_server_takes_neither_a_used_port_nor_an_open_address_without_a_token(store, address):
    with pytest.raises(UnavailableError, match="port taken"), serving([], address, store, None):
        pass
    with pytest.raises(InputError, match="TOKEN"), serving([], "0.0.0.0:0", store, None):
        pass
