"""What must hold of any server, on a laptop or behind a cluster's proxy."""

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc

from gardenpath.rpc.client import SERVICES


def assert_health_is_open(channel):
    for service in ("", "gardenpath.v1.Scorer"):
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
        assert answer.status == answer.SERVING


def refusals(channel):
    """Each method with its status, for no token and for a wrong one."""
    pool = descriptor_pool.Default()
    services = [pool.FindServiceByName(f"gardenpath.v1.{name.title()}") for name in (*SERVICES, "store")]
    for method in (f"/{service.full_name}/{method.name}" for service in services for method in service.methods):
        for metadata in ([], [("authorization", "Bearer wrong")]):
            with pytest.raises(grpc.RpcError) as refusal:
                list(channel.stream_stream(method)(iter([b""]), metadata=metadata))
            yield method, refusal.value.code()


def assert_every_method_refuses(channel):
    for method, code in refusals(channel):
        assert code == grpc.StatusCode.UNAUTHENTICATED, f"{method}: {code}"
