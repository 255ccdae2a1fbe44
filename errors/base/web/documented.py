"""Puts a `fast` route into the OpenAPI schema, and gives its other methods their 405."""

from typing import Any, NoReturn

from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema

from errors.base.access.roles import Permission
from errors.base.core.problems import Unavailable
from errors.base.web.api import ApiView


def documented_post(route: str, permission: Permission, **schema: Any) -> URLPattern:
    """For a package's `documented` list. `route` is from the root; `schema` goes to `extend_schema`."""

    class Documented(ApiView):
        needs = permission

        @extend_schema(**schema)
        def post(self, *_: Any, **__: Any) -> NoReturn:
            raise Unavailable("Only `errata web` serves this endpoint.")

    return path(route, Documented.as_view())
