class InvalidSettingError(ValueError):
    """A target's setting cannot work. The message names the cause and never quotes a secret."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


REFUSALS = {
    "bad_header": "A logged header, such as the content type, cannot be sent as it is.",
    "backslash": "The logged path has a backslash, which some servers read as a slash.",
    "control_character": "The logged endpoint has a control character.",
    "dot_segment": "The logged path has a '.' or '..' segment, which could lead outside the allowed paths.",
    "fragment": "The logged endpoint has a '#', so it is unclear which resource it names.",
    "method_not_allowed": "The target does not allow this method.",
    "nested_encoding": "The logged path is percent-encoded too many times over.",
    "not_a_path": "The logged endpoint is neither a path that starts with one '/' nor an http(s) URL.",
    "path_not_allowed": "The target does not allow this path.",
    "too_long": "The logged endpoint is too long.",
    "topic_not_allowed": "The target does not allow this topic.",
}


class RefusedError(Exception):
    """This request may not go to this target. `reason` is a key of REFUSALS."""

    def __init__(self, reason: str) -> None:
        super().__init__(REFUSALS[reason])
        self.reason = reason
