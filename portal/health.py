"""Probes for load balancers and orchestrators."""

from django.db import connection
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.core.problems import Unavailable
from errors.base.web.api import PublicApiView


class HealthSerializer(serializers.Serializer):
    status = serializers.CharField()


class Alive(PublicApiView):
    @extend_schema(summary="The process is alive", responses=HealthSerializer, tags=["health"])
    def get(self, request: Request) -> Response:
        return Response({"status": "alive"})


class Ready(PublicApiView):
    @extend_schema(summary="The process can store logs", responses=HealthSerializer, tags=["health"])
    def get(self, request: Request) -> Response:
        with connection.cursor() as cursor:
            cursor.execute("SHOW transaction_read_only")
            if cursor.fetchone() != ("off",):
                raise Unavailable("PostgreSQL is read-only.")
        return Response({"status": "ready"})
