"""Wakes the tasks of `replay.tasks` by name, since that module imports the ones that call this."""

from celery import current_app

from errors.scheduling.wake import wake


def wake_sender() -> None:
    wake(current_app.signature("replay.tasks.send"))


def wake_preparer() -> None:
    wake(current_app.signature("replay.tasks.prepare"))
