"""What a rollback does to the draft."""

from typing import Any

from errors.registry.content import Content

_ABSENT: Any = object()


def rebased(draft: Content, *, live: Content, restored: Content) -> Content:
    """The restored release, plus the edits that were never published.

    Whatever the draft merely shares with the withdrawn release goes back, so that the next publish cannot
    return it to phones. A code that the rollback removes leaves the draft even if it was edited.
    """
    return Content.load(_merged(draft.dump(), live.dump(), restored.dump()))


def _merged(draft: Any, live: Any, restored: Any) -> Any:
    if draft == live:
        return restored
    if not isinstance(draft, dict) or not isinstance(live, dict):
        return draft
    if restored is _ABSENT:
        return _ABSENT
    names = draft | restored
    values = {name: _merged(*(side.get(name, _ABSENT) for side in (draft, live, restored))) for name in names}
    return {name: value for name, value in values.items() if value is not _ABSENT}
