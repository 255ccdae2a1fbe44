"""A service's Celery application. It is buggy while the file `bug` is in SHOP_DIR."""

import os
import time
from pathlib import Path

import psycopg
import sqlalchemy
from celery import Celery
from celery.exceptions import Ignore, Reject
from kombu import Exchange, Queue
from sqlalchemy.orm import sessionmaker

from errata_sdk import Errata, correlation_id, current_replay
from errata_sdk.celery import install, once
from errata_sdk.once.sqlalchemy import SQLAlchemyGuard

LEDGER = sqlalchemy.text("INSERT INTO ledger VALUES (:entry, :correlation_id, :is_replay)")


def create_app(broker, backend, database, folder, errata):  # noqa: C901
    app = Celery("shop", broker=broker, backend=backend, set_as_current=False, fixups=[])
    events = Exchange("events", "topic")
    app.conf.update(
        accept_content=["json", "pickle"],
        task_queues=[Queue("celery"), Queue("mail", events, "order.#"), Queue("audit", events, "audit.*")],
        worker_lost_wait=0.1,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=8,
    )
    install(app, errata)
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(database))
    metadata = sqlalchemy.MetaData()
    guard = SQLAlchemyGuard(sessionmaker(engine), metadata)
    app.create_tables = lambda: metadata.create_all(engine)

    def task(**options):
        return lambda function: app.task(name=f"shop.{function.__name__}", shared=False, **options)(function)

    def row(entry):
        return {"entry": entry, "correlation_id": correlation_id(), "is_replay": bool(current_replay())}

    def write(entry):
        with engine.begin() as connection:
            connection.execute(LEDGER, row(entry))
        return entry

    def fail_if_buggy():
        if (folder / "bug").exists():
            raise TimeoutError("the bank did not answer")

    def hang_if_buggy(entry):
        """Leaves its process id where the test looks for it."""
        if (folder / "bug").exists():
            (folder / f"{entry}.new").write_text(str(os.getpid()))
            (folder / f"{entry}.new").rename(folder / f"{entry}.pid")
            while not (folder / f"{entry}.fail").exists():
                time.sleep(0.02)
            raise KeyError(entry)

    @task()
    def note(*entries):
        return write("+".join(map(str, entries)))

    @task()
    def mail():
        fail_if_buggy()

    @task()
    def alarm(task_id):
        write("alarm")

    @task()
    def page(request, error, traceback, password):
        pass

    @task()
    def sign(entry, *tokens):
        fail_if_buggy()

    @task(autoretry_for=[TimeoutError], max_retries=2, default_retry_delay=0)
    def charge(entry, password=None, items=None):
        if items:
            items.append("tried")
        fail_if_buggy()
        return write(entry)

    @task(bind=True, max_retries=1, default_retry_delay=0)
    def write_then_retry(self, entry):
        if self.request.retries:
            raise KeyError(entry)
        write(entry)
        raise self.retry()

    @task()
    def start_then_fail(entry):
        charge.delay(entry)
        raise KeyError(entry)

    @task()
    def reject():
        raise Reject("malformed", requeue=False)

    @task()
    def hang(entry):
        hang_if_buggy(entry)
        return write(entry)

    @task(acks_late=True, reject_on_worker_lost=True)
    def hang_acked_late(entry):
        hang_if_buggy(entry)
        return write(entry)

    @task()
    @once(guard)
    def pay(entry, *, session):
        session.execute(LEDGER, row(entry))
        hang_if_buggy(entry)
        return {"paid": entry}

    @task(bind=True)
    @once(guard)
    def book(self, *entries, then="", session):
        if entries:
            session.execute(LEDGER, row(entries[-1]))
        if then == "ignore":
            raise Ignore
        if then == "replace":
            raise self.replace(note.s("replacement"))

    @task()
    def pay_later():
        """Never guarded, whatever it calls."""
        return pay.run("inner")

    return app


if "SHOP_DIR" in os.environ:
    settings = [os.environ[f"SHOP_{name}"] for name in ("BROKER", "BACKEND", "DATABASE")]
    app = create_app(*settings, Path(os.environ["SHOP_DIR"]), Errata("shop"))
