"""The shop: `orders` takes orders and keeps settings, and has `billing` charge for each order.

All that it does for Errata is what the SDK's manual asks: the middleware, `set_user`, `current_replay` and
`propagate`.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import httpx
from fastapi import BackgroundTasks, Body, Depends, FastAPI, Header, HTTPException
from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from drills.shop.outages import Moment, may_fail
from drills.shop.tables import Charge, Order, Setting, TopUp, UsedKey, connect
from errata_sdk import Errata, ErrataMiddleware, current_replay, propagate, set_user

SERVICE = os.environ["ERRATA_SERVICE"]
DEDUPLICATES = os.environ["SHOP_DEDUPLICATES"] == "True"
MAIN_TENANT = "north"

engine = connect(os.environ["SHOP_DATABASE_URL"])
errata = Errata()
to_billing = propagate(httpx.Client(base_url=os.environ["SHOP_BILLING_URL"], timeout=30, trust_env=False))
orders, billing = FastAPI(), FastAPI()


@dataclass(frozen=True)
class Visit:
    tenant: str
    customer: str
    key: str
    afterwards: BackgroundTasks

    def write(self, change: Callable[[Session], object]) -> None:
        """Commits the change, updates the search index, and sends an email once it has answered."""
        with Session(engine) as session, session.begin():
            if DEDUPLICATES and self.key and not self._is_first(session):
                return
            change(session)
            session.flush()
            may_fail(Moment.BEFORE_COMMIT)
        may_fail(Moment.AFTER_COMMIT)
        self.afterwards.add_task(may_fail, Moment.AFTER_ANSWER)

    def _is_first(self, session: Session) -> bool:
        row = insert(UsedKey).values(
            service=SERVICE, tenant=self.tenant, customer=self.customer, key=self.key
        )
        return session.scalar(row.on_conflict_do_nothing().returning(UsedKey.key)) is not None


async def authenticate(
    afterwards: BackgroundTasks,
    authorization: Annotated[str, Header()] = "",
    x_tenant_id: Annotated[str, Header()] = MAIN_TENANT,
    idempotency_key: Annotated[str, Header()] = "",
) -> Visit:
    replay = current_replay()
    customer = replay.user if replay else authorization.partition("Bearer token-of-")[2]
    if not customer:
        raise HTTPException(401, "Sign in first.")
    set_user(customer)
    return Visit(x_tenant_id, customer, idempotency_key, afterwards)


Visitor = Annotated[Visit, Depends(authenticate)]
Text = Annotated[str, Body(embed=True)]


@orders.post("/orders", status_code=201)
def place_order(visit: Visitor, item: Text) -> None:
    def place(session: Session) -> None:
        session.add(Order(tenant=visit.tenant, customer=visit.customer, item=item))
        session.flush()
        headers = {"Authorization": f"Bearer token-of-{visit.customer}", "X-Tenant-ID": visit.tenant}
        to_billing.post("/charges", json={"item": item}, headers=headers).raise_for_status()

    visit.write(place)


@orders.put("/settings/{name}")
def change_setting(visit: Visitor, name: str, value: Text) -> None:
    setting = Setting(tenant=visit.tenant, customer=visit.customer, name=name, value=value)
    visit.write(lambda session: session.merge(setting))


@orders.delete("/settings/{name}", status_code=204)
def clear_setting(visit: Visitor, name: str) -> None:
    removal = delete(Setting).filter_by(tenant=visit.tenant, customer=visit.customer, name=name)
    visit.write(lambda session: session.execute(removal))


@billing.post("/charges", status_code=201)
def charge(visit: Visitor, item: Text) -> None:
    visit.write(lambda session: session.add(Charge(tenant=visit.tenant, customer=visit.customer, item=item)))


@billing.post("/top-ups", status_code=201)
def top_up(visit: Visitor, item: Text) -> None:
    visit.write(lambda session: session.add(TopUp(tenant=visit.tenant, customer=visit.customer, item=item)))


@orders.get("/healthz")
@billing.get("/healthz")
def health() -> dict[str, int]:
    return {"unsent_reports": len(errata.spool)}


for app in (orders, billing):
    app.add_middleware(ErrataMiddleware, errata=errata)
