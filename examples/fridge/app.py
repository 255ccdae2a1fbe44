"""A smart-fridge service that reports to Errata and accepts its replays."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any
from uuid import NAMESPACE_URL, uuid5

import asyncpg
from fastapi import APIRouter, Body, Depends, FastAPI, Header, HTTPException, Request
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine

from errata_sdk import AppliedEndpoint, CodedError, Errata, ErrataMiddleware, current_replay, set_user
from errata_sdk.once.fastapi import Once
from examples.fridge.tables import history, metadata, products
from examples.fridge.tasks import create_celery

# Stands in for real authentication.
USERS_BY_TOKEN = {"demo-token-1": "usr_204", "demo-token-2": "usr_205"}
MAX_PRODUCTS = 100
# Stands in for a partner's catalogue.
NAMES_BY_BARCODE = {"4600001": "buckwheat"}
CATALOGUE_SECONDS = 0.2

sessions = async_sessionmaker()
# Each write on this router is applied once, however many times the phone and the portal send it.
once = Once(sessions, metadata, required=True)
router = APIRouter(prefix="/api/v1/fridge", route_class=once.route)


async def authenticate(authorization: Annotated[str, Header()] = "") -> str:
    replay = current_replay()
    user = replay.user if replay else USERS_BY_TOKEN.get(authorization.removeprefix("Bearer "))
    if user is None:
        raise HTTPException(401, "Sign in first.")
    set_user(user)
    return user


Db = Annotated[AsyncSession, Depends(once.session)]
User = Annotated[str, Depends(authenticate)]
ProductName = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]


@router.post("/add-by-text", status_code=201)
async def add_by_text(
    request: Request,
    db: Db,
    user: User,
    names: Annotated[list[ProductName], Body(embed=True, alias="products")],
) -> Any:
    if len(names) > MAX_PRODUCTS:
        raise CodedError("ERR-703", f"{len(names)} products in one request", status=413)
    await db.execute(history.insert().values(user_id=user, action="add"))
    # The bug: the whole list goes where one name belongs, and asyncpg raises DataError.
    values = [names] if request.app.state.bug else names
    insert = products.insert().returning(products.c.id)
    return {"added": [await db.scalar(insert, {"user_id": user, "name": name}) for name in values]}


@router.post("/add-by-barcode", status_code=201)
async def add_by_barcode(
    request: Request, db: Db, user: User, barcode: Annotated[str, Body(embed=True)]
) -> Any:
    try:
        name = await asyncio.wait_for(look_up(barcode, hangs=request.app.state.bug), CATALOGUE_SECONDS)
    except TimeoutError as error:
        raise HTTPException(504, "The catalogue did not answer.") from error
    await db.execute(history.insert().values(user_id=user, action="add"))
    return {
        "added": [await db.scalar(products.insert().values(user_id=user, name=name).returning(products.c.id))]
    }


async def look_up(barcode: str, *, hangs: bool) -> str:
    if hangs:
        await asyncio.Event().wait()
    return NAMES_BY_BARCODE.get(barcode, "unknown product")


@router.post("/scan-receipt", status_code=202)
def scan_receipt(
    request: Request,
    user: User,
    idempotency_key: Annotated[str, Header()],
    lines: Annotated[list[ProductName], Body(embed=True, max_length=MAX_PRODUCTS)],
) -> Any:
    if (celery := request.app.state.celery) is None:
        raise HTTPException(501, "Set FRIDGE_BROKER_URL to scan receipts.")
    for number, line in enumerate(lines):
        # If this request is cut short and repeated, its tasks get the same ids, and each is applied once.
        task_id = uuid5(NAMESPACE_URL, f"{user}/{idempotency_key}/{number}")
        celery.send_task("fridge.add_line", [user, line], task_id=str(task_id))
    return {"queued": len(lines)}


@router.post("/consume")
async def consume(db: Db, user: User, product_id: Annotated[int, Body(embed=True, ge=1, lt=2**63)]) -> Any:
    await db.execute(history.insert().values(user_id=user, action="consume"))
    name = await db.scalar(
        products.delete().filter_by(user_id=user, id=product_id).returning(products.c.name)
    )
    if name is None:
        raise CodedError("ERR-901", f"Product {product_id} is not in the fridge", status=409)
    return {"consumed": name}


@router.get("/products")
async def list_products(db: Db, user: User) -> Any:
    rows = await db.execute(select(products.c.id, products.c.name).filter_by(user_id=user).order_by("id"))
    return {"products": [dict(row) for row in rows.mappings()]}


def create_app(database_url: str | None = None, errata: Errata | None = None) -> FastAPI:
    """`FRIDGE_BUG=1` switches the bug on, and so does `app.state.bug = True`."""
    url = database_url or os.environ.get("FRIDGE_DATABASE_URL")
    if not url:
        raise ValueError("Set FRIDGE_DATABASE_URL to a PostgreSQL database for the example.")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        engine = create_async_engine("postgresql+asyncpg://", async_creator=lambda: asyncpg.connect(url))
        sessions.configure(bind=engine)
        async with engine.begin() as connection:
            await connection.run_sync(metadata.create_all)
        yield
        await engine.dispose()

    app = FastAPI(title="Fridge", lifespan=lifespan)
    app.state.bug = os.environ.get("FRIDGE_BUG") == "1"
    errata, broker_url = errata or Errata("food_fastapi"), os.environ.get("FRIDGE_BROKER_URL")
    app.state.celery = create_celery(url, broker_url, errata) if broker_url else None
    app.add_middleware(ErrataMiddleware, errata=errata)
    app.include_router(router)
    applied: Any = AppliedEndpoint(once.was_applied)
    app.add_route("/errata/applied", applied, methods=["POST"])
    return app
