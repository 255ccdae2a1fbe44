"""The baseline for ingest: a DRF view with a serializer and one INSERT. No key, masking or deduplication."""

import json
from uuid import uuid4

from django.db import connection
from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from errors.ingest.writing import COLUMNS
from errors.logs.models import ErrorLog

_INSERT = (
    f"INSERT INTO {ErrorLog._meta.db_table} (id, {', '.join(COLUMNS)}) "
    f"VALUES (nextval('fact_error_logs_id_seq'), {', '.join(f'%({name})s' for name in COLUMNS)})"
)
_NULLS = {field.column: None for field in ErrorLog._meta.concrete_fields if field.null}


class LogSerializer(serializers.Serializer):
    timestamp = serializers.DateTimeField()
    correlation_id = serializers.CharField()
    service_name = serializers.CharField()
    error_code = serializers.CharField()
    exception_class = serializers.CharField()
    message = serializers.CharField()
    stack_trace = serializers.CharField()
    request_context = serializers.DictField()
    raw_payload = serializers.JSONField()


@api_view(["POST"])
def store(request: Request) -> Response:
    serializer = LogSerializer(data=request.data)
    serializer.is_valid(raise_exception=True)
    log = serializer.validated_data
    row = {
        **dict.fromkeys(COLUMNS, ""),
        **dict.fromkeys(("application_id", "group_id", "series_id"), 0),
        **_NULLS,
        **log,
        **log["request_context"],
        "received_at": log["timestamp"],
        "fingerprint": uuid4(),
        "payload": json.dumps(log["raw_payload"]).encode(),
    }
    with connection.cursor() as cursor:
        cursor.execute(_INSERT, {name: row[name] for name in COLUMNS})
    return Response({"accepted": 1})


urlpatterns = [path("api/v1/error-logs", store)]
