"""A Celery task as a worker handles it, from the received message to its acknowledgement, in one thread.

Signals belong to the whole process, so each application is measured with only its own receivers connected.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from uuid import uuid4

from celery import Celery, signals
from celery.app import trace
from celery.worker.request import Request
from kombu.message import Message
from kombu.utils.json import dumps

SIGNALS: list[Any] = [signals.task_received, signals.task_prerun, signals.task_postrun]


class _Pool:
    """Like the prefork pool, it pickles the call for the task's process."""

    def __init__(self, app: Celery) -> None:
        self.app = app

    def apply_async(self, target: Any, args: Any, accept_callback: Any, callback: Any, **_: Any) -> None:
        accept_callback(1, 0)
        callback(target(*pickle.loads(pickle.dumps(args)), app=self.app))


@contextmanager
def celery_worker(errata: Any) -> Iterator[Callable[[int], None]]:
    app: Any = Celery(set_as_current=False, fixups=[])
    pool, done, others = _Pool(app), [], [each.receivers[:] for each in SIGNALS]

    @app.task(name="fridge.add", shared=False)
    def add(user: str, products: list[str]) -> None:
        done.append(user)

    if errata:
        import_module("errata_sdk.celery").install(app, errata)
    own = [signal.receivers[len(before) :] for signal, before in zip(SIGNALS, others, strict=True)]
    sent = app.amqp.as_task_v2(str(uuid4()), add.name, ["usr_204", ["x" * 900]])
    headers = sent.headers | {"x-correlation-id": str(uuid4()), "errata-user": "usr_204"}
    body: Any = dumps(sent.body).encode()
    delivery = {"exchange": "", "routing_key": "celery"}

    def connect(receivers: list[Any]) -> None:
        for signal, each in zip(SIGNALS, receivers, strict=True):
            signal.receivers[:] = each
            signal.sender_receivers_cache.clear()

    def call(tasks: int) -> None:
        connect(own)
        done.clear()
        for _ in range(tasks):
            message = Message(body, None, "application/json", "utf-8", delivery, sent.properties, headers)
            request: Any = Request(message, app=app, task=add)
            signals.task_received.send(sender=None, request=request)
            request.execute_using_pool(pool)
        assert len(done) == tasks

    add.__trace__ = trace.build_tracer(add.name, add, app=app)
    try:
        yield call
    finally:
        connect(others)
