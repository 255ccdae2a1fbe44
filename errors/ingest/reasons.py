"""Why a record or a file was refused. Stored, and given to programs, in English; translated on a page.

Write a fixed reason as `gettext_noop(...)`. One with values needs `template`, so that it is recognised later.
"""

import re

from django.utils.translation import gettext

_TEMPLATES: dict[str, re.Pattern[str]] = {}


def template(message: str) -> str:
    """Call it at import, with `%(name)s` for each value. A value named `reason` is translated in its turn."""
    _TEMPLATES[message] = re.compile(
        re.sub(r"%\\\((\w+)\\\)s", r"(?P<\1>.*?)", re.escape(message)), re.DOTALL
    )
    return message


def translated(reason: str) -> str:
    """A reason that is not recognised stays as it is."""
    for message, pattern in _TEMPLATES.items():
        if found := pattern.fullmatch(reason):
            values = found.groupdict()
            if "reason" in values:
                values["reason"] = translated(values["reason"])
            return gettext(message) % values
    return gettext(reason)
