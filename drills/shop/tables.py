"""The shop's database. Each environment has its own."""

import psycopg
from sqlalchemy import Engine, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    pass


class Entry(Base):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    customer: Mapped[str] = mapped_column(index=True)
    item: Mapped[str]


class Order(Entry):
    __tablename__ = "orders"


class Charge(Entry):
    __tablename__ = "charges"


class TopUp(Entry):
    __tablename__ = "top_ups"


class Setting(Base):
    __tablename__ = "settings"

    tenant: Mapped[str] = mapped_column(primary_key=True)
    customer: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class UsedKey(Base):
    __tablename__ = "used_keys"

    service: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = mapped_column(primary_key=True)
    customer: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)


def connect(url: str) -> Engine:
    return create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(url))
