"""Interceptors that carry correlation ids over gRPC, and report a server's failures."""

from errata_sdk.grpc.client import ClientInterceptor, aio_client_interceptors
from errata_sdk.grpc.server import AioServerInterceptor, ServerInterceptor

__all__ = ["AioServerInterceptor", "ClientInterceptor", "ServerInterceptor", "aio_client_interceptors"]
