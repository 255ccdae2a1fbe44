"""The fridge's background work, with Celery. `worker.py` runs it."""

import os

import psycopg
from celery import Celery
from sqlalchemy import create_engine
from sqlalchemy.orm import Session, sessionmaker

from errata_sdk import Errata
from errata_sdk.celery import install, once
from errata_sdk.once.sqlalchemy import SQLAlchemyGuard
from examples.fridge.tables import history, metadata, products


def create_celery(database_url: str, broker_url: str, errata: Errata) -> Celery:
    """`FRIDGE_BUG=1` switches the bug on."""
    app = Celery("fridge", broker=broker_url)
    install(app, errata)
    engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(database_url))
    guard = SQLAlchemyGuard(sessionmaker(engine), metadata)

    @app.task(name="fridge.add_line", shared=False)
    @once(guard)
    def add_line(user: str, line: str, *, session: Session) -> None:
        """Adds a line of a receipt, such as "milk 89.90"."""
        session.execute(history.insert().values(user_id=user, action="scan"))
        # The bug: a name may have spaces, and then there are too many values to unpack.
        name, _price = line.split() if os.environ.get("FRIDGE_BUG") == "1" else line.rsplit(maxsplit=1)
        session.execute(products.insert().values(user_id=user, name=name))

    return app
