"""Wakes the workers. The tasks are found by name, because `replay.tasks` is a layer above."""

from celery import current_app

from errors.base.scheduling.wake import wake


def wake_sender() -> None:
    wake(current_app.tasks["replay.tasks.send"])


def wake_preparer() -> None:
    wake(current_app.tasks["replay.tasks.prepare"])
