"""fastapi_bank.py sync|async SOCKET_FD

The sync one has FastAPI's own telemetry, and the async one OpenTelemetry's instrumentation.
"""

import os
import socket
import sys
from typing import Annotated, Any

import shared
import uvicorn
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Header, HTTPException, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from psycopg.conninfo import conninfo_to_dict
from pydantic import BaseModel
from sentry_sdk.integrations.fastapi import FastApiIntegration
from sentry_sdk.integrations.starlette import StarletteIntegration
from sqlalchemy import MetaData, create_engine, text
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import sessionmaker

from errata_sdk import AppliedEndpoint, ErrataMiddleware, current_replay, set_user
from errata_sdk.once.fastapi import Once

mode, descriptor = sys.argv[1:]
shared.observe(StarletteIntegration(), FastApiIntegration())
url, address = "postgresql+psycopg://", conninfo_to_dict(os.environ["BANK"])
engine, metadata = create_engine(url, connect_args=address), MetaData()
once = Once(
    sessionmaker(engine)
    if mode == "sync"
    else async_sessionmaker(create_async_engine(url, connect_args=address)),
    metadata,
)
metadata.create_all(engine)
router = APIRouter(route_class=once.route)


class Payment(BaseModel):
    amount: int
    then: str


class Receipt(BaseModel):
    id: int


Db = Annotated[Any, Depends(once.session)]


def authenticate(db: Db, authorization: Annotated[str, Header()] = ""):
    replay = current_replay()
    set_user(user := replay.user if replay else authorization[7:])
    return user


User = Annotated[str, Depends(authenticate)]


def pay(db: Db, user: User, payment: Payment, response: Response):
    insert = text("INSERT INTO payments VALUES (DEFAULT, :user, :amount) RETURNING id")
    number = db.scalar(insert, {"user": user, "amount": payment.amount})
    db.commit()
    if payment.then == "wait":
        db.execute(text("SELECT pg_advisory_xact_lock(7)"))
    response.status_code = (
        shared.go_on(payment.then, lambda status: HTTPException(status, "Try later." * 50)) or 201
    )
    response.headers["Location"] = f"/payments/{number}"
    return {"id": number, "not_in_the_model": "private"}


async def pay_async(db: Db, user: User, payment: Payment, response: Response):
    return await db.run_sync(pay, user, payment, response)


def take_fee(db: Db, user: User, background: BackgroundTasks):
    def later():
        with engine.begin() as connection:
            connection.execute(fee, {"user": user})

    fee = text("INSERT INTO payments VALUES (DEFAULT, :user, 1)")
    db.execute(fee, {"user": user})
    background.add_task(later)


router.post("/payments", response_model=Receipt)(pay if mode == "sync" else pay_async)
router.post("/with-fee", dependencies=[Depends(take_fee)])(pay)
app = FastAPI()
app.include_router(router)
app.get("/seen")(shared.seen)
app.add_route("/applied", AppliedEndpoint(once.was_applied), methods=["POST"])
app.add_exception_handler(shared.NoFundsError, lambda *_: JSONResponse({"detail": "Top up."}, 409))
app.add_middleware(GZipMiddleware)
app.middleware("http")(lambda request, call_next: call_next(request))
app.add_middleware(ErrataMiddleware, errata=shared.errata)
if mode == "async":
    FastAPIInstrumentor.instrument_app(app)
config = uvicorn.Config(app, ws="none", log_config=None, timeout_keep_alive=600)
uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])
