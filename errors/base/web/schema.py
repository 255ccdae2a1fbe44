"""Adds what every endpoint shares to the OpenAPI schema: the key, the roles, and problem details."""

import inspect
from collections.abc import Iterable
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes

from errors.base.access.roles import PERMISSIONS

PROBLEM = {
    "description": "RFC 9457 problem details. `detail` names the cause.",
    "content": {
        "application/problem+json": {
            "schema": {
                "type": "object",
                "required": ["title", "status", "detail"],
                "properties": {
                    "type": {"type": "string"},
                    "title": {"type": "string"},
                    "status": {"type": "integer"},
                    "detail": {"type": "string"},
                },
            }
        }
    },
}


def text_download(content_types: Iterable[str]) -> dict[tuple[int, str], Any]:
    """A file whose type a parameter chooses. Generated clients read it as the first type, so text leads."""
    names = sorted(
        {each.partition(";")[0] for each in content_types}, key=lambda name: (name[:5] != "text/", name)
    )
    return {
        (200, name): OpenApiTypes.ANY if name == "application/json" else OpenApiTypes.STR for name in names
    }


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation is None:
            return None
        operation["responses"]["default"] = PROBLEM
        operation["security"] = []
        if permission_for := getattr(self.view, "permission_for", None):
            needs = permission_for(self.method)
            roles = ", ".join(f"`{role}`" for role, granted in PERMISSIONS.items() if needs in granted)
            operation["security"] = [{"key": []}]
            operation["description"] = f"{operation.get('description', '')}\n\nRoles: {roles}.".strip()
        return operation

    def get_auth(self) -> list[Any]:
        return []  # See above.

    def get_description(self) -> str:  # type: ignore[override]
        """The method's own docstring, never a base class's."""
        handler = getattr(self.view, getattr(self.view, "action", None) or self.method.lower())
        return inspect.cleandoc(handler.__doc__ or "")

    def get_operation_id(self) -> str:
        words = self.path.removeprefix("/api/v1").translate(str.maketrans("/-.", "___", "{}"))
        return f"{self.method.lower()}{words}"
