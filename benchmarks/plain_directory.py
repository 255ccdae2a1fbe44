"""The baseline for the directory: a DRF view that returns ready bytes."""

from functools import cache

from django.http import HttpResponse
from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.request import Request

from errors.registry.directory import PATH, DirectoryCache


@cache
def ready_bytes() -> bytes:
    """Gzipped already, so that both sides send the same bytes."""
    return (
        DirectoryCache({}, {})
        .refreshed()
        .answer("GET", "", lambda name: "gzip" * (name == b"accept-encoding"))
        .body
    )


@api_view()
def directory(request: Request) -> HttpResponse:
    return HttpResponse(ready_bytes(), "application/json", headers={"Content-Encoding": "gzip"})


urlpatterns = [path(f"api/v1/{PATH}", directory)]
