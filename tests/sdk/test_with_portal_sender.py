import pytest
from fastapi import FastAPI, Request

from errata_sdk import ErrataMiddleware, current_replay
from tests.replay.transport.sending import SECRET, saved, send, target_at
from tests.sdk.peers import payload, serving


@pytest.mark.parametrize("target", ["/orders", "/orders/%D1%8F%20a;b=1?q=%d1%8f+%2F&list[]=1&empty="])
def test_what_the_sdk_reports_the_portal_can_send_and_the_sdk_verifies(make_errata, portal, target):
    app, replays = FastAPI(), []
    app.add_middleware(ErrataMiddleware, errata=make_errata(replay_secret=SECRET))

    @app.post("/orders{rest:path}")
    async def order(request: Request):
        if current_replay() is None:
            raise TimeoutError
        replays.append((current_replay().user, await request.body()))

    with serving(app) as client:
        client.post(target, content=b"\xff\x00", headers={"Idempotency-Key": '"k 1"'})
        [log] = portal.wait_for_logs()
        context = log["request_context"]
        request = saved(
            endpoint=context["endpoint"],
            body=payload(log),
            idempotency_key=context["idempotency_key"],
            user_id="Анна 100%",
        )
        result = send(target_at(str(client.base_url)), request)

    assert result.outcome == "delivered"
    assert replays == [("Анна 100%", b"\xff\x00")]
