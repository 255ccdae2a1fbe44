from collections.abc import Callable


def gettext_noop(message: str) -> str:
    """Marks a message for the catalogue without importing Django."""
    return message


class InvalidSettingError(ValueError):
    """A target's setting cannot work. The message names the cause and never quotes a secret."""

    def __init__(self, field: str, message: str, values: dict[str, str] | None = None) -> None:
        super().__init__(message % values if values else message)
        self.field, self._message, self._values = field, message, values

    def translated(self, gettext: Callable[[str], str]) -> str:
        return gettext(self._message) % self._values if self._values else gettext(self._message)


REFUSALS = {
    "bad_header": "A logged header, such as the content type, cannot be sent as it is.",
    "backslash": "The logged path has a backslash, which some servers read as a slash.",
    "control_character": "The logged endpoint has a control character.",
    "dot_segment": "The logged path has a '.' or '..' segment, which could lead outside the allowed paths.",
    "fragment": "The logged endpoint has a '#', so it is unclear which resource it names.",
    "masked_header": "A header that must go with it was logged as a mask.",
    "method_not_allowed": "The target does not allow this method.",
    "nested_encoding": "The logged path is percent-encoded too many times over.",
    "no_host": "The target serves several hosts, and the log does not name one.",
    "not_a_path": "The logged endpoint is neither a path that starts with one '/' nor an http(s) URL.",
    "other_tenant": "The target's fixed headers name another tenant than the log does.",
    "path_not_allowed": "The target does not allow this path.",
    "tenant_not_sent": "Its tenant is in a proxy's header, and those are never sent.",
    "too_long": "The logged endpoint is too long.",
    "topic_not_allowed": "The target does not allow this topic.",
    "bad_task": "It is not a Celery message with an id and a body of [args, kwargs, callbacks].",
    "callback_not_allowed": "It would start another task that the target does not allow.",
    "no_queue": "The log does not name the task's queue.",
    "not_json": "Only JSON messages are replayed. Errata never reads or sends a pickle.",
    "task_not_allowed": "The target does not allow this task.",
}


class RefusedError(Exception):
    """This request may not go to this target. `reason` is a key of REFUSALS."""

    def __init__(self, reason: str) -> None:
        super().__init__(REFUSALS[reason])
        self.reason = reason
