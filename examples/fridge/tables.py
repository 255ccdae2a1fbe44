"""The fridge's tables."""

from sqlalchemy import BigInteger, Column, DateTime, Identity, MetaData, Table, Text, func

metadata = MetaData()
products = Table(
    "products",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("name", Text, nullable=False),
)
history = Table(
    "history",
    metadata,
    Column("user_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)
