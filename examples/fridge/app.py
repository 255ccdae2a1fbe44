"""A smart-fridge service that reports to Errata and accepts its replays."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import asyncpg
from fastapi import APIRouter, Body, Depends, FastAPI, Header, HTTPException, Request
from pydantic import Field

from errata_sdk import CodedError, Errata, ErrataMiddleware, current_replay, set_user
from examples.fridge.idempotency import once

# Stands in for real authentication.
USERS_BY_TOKEN = {"demo-token-1": "usr_204", "demo-token-2": "usr_205"}
MAX_PRODUCTS = 100

router = APIRouter(prefix="/api/v1/fridge")


async def authenticate(authorization: Annotated[str, Header()] = "") -> str:
    replay = current_replay()
    user = replay.user if replay else USERS_BY_TOKEN.get(authorization.removeprefix("Bearer "))
    if user is None:
        raise HTTPException(401, "Sign in first.")
    set_user(user)
    return user


User = Annotated[str, Depends(authenticate)]
ProductName = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]


@router.post("/add-by-text", status_code=201)
async def add_by_text(
    request: Request, user: User, products: Annotated[list[ProductName], Body(embed=True)]
) -> Any:
    if len(products) > MAX_PRODUCTS:
        raise CodedError("ERR-703", f"{len(products)} products in one request", status=413)

    async def add(db: asyncpg.Connection) -> dict[str, list[int]]:
        await db.execute("INSERT INTO history (user_id, action) VALUES ($1, 'add')", user)
        # The bug: the whole list goes where one name belongs, and asyncpg raises DataError.
        names = [products] if request.app.state.bug else products
        insert = "INSERT INTO products (user_id, name) VALUES ($1, $2) RETURNING id"
        return {"added": [await db.fetchval(insert, user, name) for name in names]}

    return await once(request, user, add)


@router.post("/consume")
async def consume(
    request: Request, user: User, product_id: Annotated[int, Body(embed=True, ge=1, lt=2**63)]
) -> Any:
    async def remove(db: asyncpg.Connection) -> dict[str, str]:
        await db.execute("INSERT INTO history (user_id, action) VALUES ($1, 'consume')", user)
        name = await db.fetchval(
            "DELETE FROM products WHERE user_id = $1 AND id = $2 RETURNING name", user, product_id
        )
        if name is None:
            raise CodedError("ERR-901", f"Product {product_id} is not in the fridge", status=409)
        return {"consumed": name}

    return await once(request, user, remove)


@router.get("/products")
async def list_products(request: Request, user: User) -> Any:
    rows = await request.app.state.pool.fetch(
        "SELECT id, name FROM products WHERE user_id = $1 ORDER BY id", user
    )
    return {"products": [dict(row) for row in rows]}


def create_app(database_url: str | None = None, errata: Errata | None = None) -> FastAPI:
    """`FRIDGE_BUG=1` switches the bug on, and so does `app.state.bug = True`."""
    url = database_url or os.environ.get("FRIDGE_DATABASE_URL")
    if not url:
        raise ValueError("Set FRIDGE_DATABASE_URL to a PostgreSQL database for the example.")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with asyncpg.create_pool(url, min_size=1) as app.state.pool:
            await app.state.pool.execute(Path(__file__).with_name("schema.sql").read_text())
            yield

    app = FastAPI(title="Fridge", lifespan=lifespan)
    app.state.bug = os.environ.get("FRIDGE_BUG") == "1"
    app.add_middleware(ErrataMiddleware, errata=errata or Errata("food_fastapi"))
    app.include_router(router)
    return app
