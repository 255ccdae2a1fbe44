"""Wakes the tasks of `replay.tasks`, which is imported late because it imports those that call this."""

from errors.base.scheduling.wake import wake


def wake_sender() -> None:
    from replay.tasks import send

    wake(send)


def wake_preparer() -> None:
    from replay.tasks import prepare

    wake(prepare)
