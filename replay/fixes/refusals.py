"""The two ways in which a fix is refused."""


class InvalidFix(ValueError):  # noqa: N818
    """The fix itself is wrong, whatever the payload."""


class NotApplicable(ValueError):  # noqa: N818
    """This payload cannot be fixed this way. The reason never quotes the payload's values."""
