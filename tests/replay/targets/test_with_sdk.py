"""The portal's signatures and questions, as a service with the SDK takes them."""

from fastapi import FastAPI, Request, Response

from errata_sdk import AppliedEndpoint, ErrataMiddleware
from replay.asking.settling import ask_due
from replay.models.secrets import Secrets
from replay.targets.changes import change_target
from tests.sdk.conftest import make_errata, options, portal  # noqa: F401
from tests.sdk.peers import serving
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, operation_of, replay


def test_a_service_settles_its_own_redirects_by_tenant(actor, application, make_errata):  # noqa: F811
    target = add_target(actor, "http://127.0.0.1:1", applied_path="/applied", serves_hosts=True)
    app, orders = FastAPI(), set()
    app.add_middleware(
        ErrataMiddleware, errata=make_errata(replay_secret=Secrets.unsealed(target.secrets).signing[0])
    )

    @app.post("/orders")
    async def order(request: Request):
        if request.headers["x-shop"] == "open":
            orders.add((request.headers["host"], request.headers["idempotency-key"]))
        return Response(status_code=303)

    def check(operation):
        return any((operation.headers["host"], key) in orders for key in operation.idempotency_keys)

    app.add_route("/applied", AppliedEndpoint(check), methods=["POST"])
    logs = [
        add_log(application, endpoint="/orders", headers={"host": "a.invalid", "x-shop": shop})
        for shop in ("open", "закрыт")
    ]
    with serving(app) as client:
        change_target(actor, target.pk, {"base_url": str(client.base_url)})
        assert counts(replay(actor, logs)) == {"in_doubt": 2}
        ask_due()

    assert [operation_of(log).state for log in logs] == ["delivered", "failed"]
