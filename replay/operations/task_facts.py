"""What replaying a task will do, for its page."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from errors.base.core.text import clean
from errors.base.masking import Masker
from replay.celery.canvas import Canvas, read_canvas
from replay.celery.messages import read_envelope
from replay.operations.requests import Request
from replay.transport.exceptions import RefusedError

MAX_NAMES = 10
MAX_NAME_LENGTH = 255


class TaskFacts(NamedTuple):
    id: str
    queue: str
    # Sentences about its chain, chord and callbacks.
    notes: list[str]


def task_facts(request: Request, masker: Masker) -> TaskFacts | None:
    """None for a message that cannot be read."""
    try:
        envelope, canvas = read_envelope(request.exact.envelope), read_canvas(request.body.shown)
    except RefusedError:
        return None
    task_id, queue = (
        clean(masker.mask_text(each), MAX_NAME_LENGTH)
        for each in (envelope["headers"]["id"], envelope["queue"])
    )
    return TaskFacts(task_id, queue, _notes(canvas, in_group=bool(envelope["headers"].get("group"))))


def _notes(canvas: Canvas, *, in_group: bool) -> list[str]:
    notes = {
        _(
            "It is a step of a chain. The steps before it do not run again. "
            "When it succeeds, the chain goes on with %(tasks)s."
        ): canvas.chain,
        _(
            "It is a member of a chord, and is replayed outside it: "
            "the other members do not run again, and %(tasks)s does not run. Start that yourself."
        ): canvas.chord,
        _("When it succeeds, it starts %(tasks)s."): canvas.callbacks,
        _("Each time it fails, it calls %(tasks)s."): canvas.errbacks,
    }
    found = [note % {"tasks": _listed(names)} for note, names in notes.items() if names]
    if in_group and not canvas.chord:
        found.append(_("It is a member of a group. The other members do not run again."))
    return found


def _listed(names: list[str]) -> str:
    shown = [clean(name, MAX_NAME_LENGTH) for name in names[:MAX_NAMES]]
    return ", ".join(shown + ["…"] * (len(names) > MAX_NAMES))
