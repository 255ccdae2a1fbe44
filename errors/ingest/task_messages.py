"""The `task` member of a failed task's log: all of its message but the body."""

import json

from django.utils.translation import gettext_noop

from errors.base.jsontext import MalformedJson, text, tokens
from errors.base.masking import MASK, Masker, Report, drop_credentials
from errors.ingest.intake import Refused

# The method of a task's log. Its endpoint is the task's name.
TASK = "TASK"
# Kept only encrypted. `arguments` names the positional arguments, so that masking finds the secret ones.
_NOT_SHOWN = ("headers", "arguments")


def split_task(raw: bytes) -> tuple[bytes, bytes]:
    """What is kept for replay, and what is shown. Both are JSON objects."""
    try:
        task = json.loads(raw)
    except ValueError:
        task = None
    if not isinstance(task, dict) or not isinstance(headers := task.get("headers", {}), dict):
        raise Refused(gettext_noop("`task` and its `headers` must be JSON objects."))
    kept, _ = drop_credentials({name: value for name, value in headers.items() if isinstance(value, str)})
    task["headers"] = {
        name: value for name, value in headers.items() if name in kept or not isinstance(value, str)
    }
    shown = {name: value for name, value in task.items() if name not in _NOT_SHOWN}
    return json.dumps(task).encode(), json.dumps(shown, ensure_ascii=False).encode(errors="backslashreplace")


def secret_arguments(envelope: bytes, masker: Masker) -> set[str]:
    return masker.secrets(Report(body=envelope, content_type="application/json"))


def without_values(body: bytes, secrets: set[str]) -> bytes:
    """Masks whole JSON values. The masker takes no number or very short text for an echo."""
    kept, position = [], 0
    try:
        for kind, start, end in tokens(body):
            if kind == "scalar" and text(body[start:end]) in secrets:
                kept.append(body[position:start])
                position = end
    except MalformedJson:
        return body
    return f'"{MASK}"'.encode().join([*kept, body[position:]])
