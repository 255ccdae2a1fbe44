"""The guard for SQLAlchemy 2."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, LargeBinary, MetaData, String, Table, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from errata_sdk.once.keys import EXPIRY_BATCH, KEEP, Guard, Key, Transaction
from errata_sdk.sql import KEYS_TABLE


class SQLAlchemyGuard(Guard):
    """Adds its table to `metadata`, for `create_all` or Alembic. `sessions` is a bound `sessionmaker`."""

    def __init__(self, sessions: Any, metadata: MetaData, *, keep: timedelta = KEEP) -> None:
        self._sessions = sessions
        self._keep = keep
        self._table = Table(
            KEYS_TABLE,
            metadata,
            Column("id", String(64), primary_key=True),
            Column("fingerprint", String(64), nullable=False),
            Column("answer", LargeBinary, nullable=False),
            # Seconds since the epoch.
            Column("stored_at", BigInteger, nullable=False, index=True),
            keep_existing=True,
        )

    @property
    def engine(self) -> Any:
        if (engine := self._sessions.kw.get("bind")) is None:
            raise ValueError("The guard needs a sessionmaker that is bound to an engine.")
        return engine

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self.engine.connect() as connection, self.session_on(connection) as session:
            transaction = self.begin(connection, session)
            yield transaction
            transaction.commit()

    def session_on(self, connection: Any) -> Any:
        """The work may commit and roll back this session. That moves only a savepoint."""
        return self._sessions(bind=connection, join_transaction_mode="create_savepoint")

    def begin(self, connection: Connection, session: Session) -> "SQLAlchemyTransaction":
        return SQLAlchemyTransaction(connection, session, self._table, self._keep)


class SQLAlchemyTransaction(Transaction):
    def __init__(self, connection: Connection, session: Session, table: Table, keep: timedelta) -> None:
        super().__init__(keep, is_postgresql=connection.dialect.name == "postgresql")
        self.session = session
        self._connection = connection
        self._table = table
        connection.begin()
        driver: Any = connection.connection.driver_connection
        if connection.dialect.name == "sqlite" and not driver.in_transaction:
            # Its driver would begin only at a write, and releasing a savepoint outside one commits.
            connection.exec_driver_sql("BEGIN")

    def store(self, key: Key, answer: bytes) -> None:
        # A savepoint that the session rolled back later would take the key with it.
        self.session.commit()
        super().store(key, answer)

    def commit(self) -> None:
        self.session.commit()
        self._connection.commit()

    def try_lock(self, number: int) -> bool:
        return bool(self._connection.scalar(select(func.pg_try_advisory_xact_lock(number))))

    def find(self, key_id: str) -> tuple[str, bytes] | None:
        column = self._table.c
        row = self._connection.execute(select(column.fingerprint, column.answer).filter_by(id=key_id)).first()
        return (row.fingerprint, row.answer) if row else None

    def insert(self, key: Key, answer: bytes, stored_at: int) -> bool:
        try:
            self._connection.execute(
                self._table.insert(), {**key._asdict(), "answer": answer, "stored_at": stored_at}
            )
        except IntegrityError:
            return False
        return True

    def delete_before(self, stored_at: int) -> None:
        column = self._table.c
        expired = self._connection.scalars(
            select(column.id).where(column.stored_at < stored_at).limit(EXPIRY_BATCH)
        )
        self._connection.execute(self._table.delete().where(column.id.in_(expired.all())))
