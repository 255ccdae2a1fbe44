"""Users shop through outages. Errata replays everything, and so does a plain script from the same state."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from drills.report import Check
from drills.scene import comes_true
from drills.shop.ledger import Account, Verdict
from drills.shop.running import Shop, open_shop
from drills.shop.users import Users
from tests.support.instance import Instance

MIN_SHARE_BACK = 0.99
JOB_SECONDS = 600


def shop(folder: Path, *, seed: int, actions: int) -> Iterator[Check]:
    for name, deduplicates in (("keys-ignored", False), ("keys-honoured", True)):
        (folder / name).mkdir()
        yield from one_shop(folder / name, seed=seed, actions=actions, deduplicates=deduplicates)


def one_shop(folder: Path, *, seed: int, actions: int, deduplicates: bool) -> Iterator[Check]:
    with ExitStack() as stack:
        portal = Instance(folder)
        portal.start()
        stack.callback(portal.stop)
        api = stack.enter_context(portal.client())
        store = stack.enter_context(open_shop(folder, api, deduplicates=deduplicates))
        users = Users(store, seed=seed, actions=actions)
        users.live()
        drained = comes_true(lambda: store.unsent_reports() == 0)
        export = api.get("/api/v1/error-logs/export", params={"as": "ndjson"}).raise_for_status()
        logs = [json.loads(line) for line in export.content.splitlines()]
        before, ledger = store.contents(), users.ledger
        store.save()

        job = _replay_everything(api)
        errata = ledger.judge(before, store.contents())
        store.go_back()
        assert store.contents() == before
        _send_again(store, reversed(logs))
        plain = ledger.judge(before, store.contents())

    story = [f"{actions} actions", *(f"{count} {what}" for what, count in sorted(users.tally.items()))]
    yield Check(
        f"Services that {'deduplicate' if deduplicates else 'do not deduplicate'} go through outages",
        drained and bool(errata.back or errata.still_lost),
        f"{', '.join(story)}, {len(logs)} logs. Before any replay, users' own retries had doubled "
        f"{ledger.doubled_by_users(before)} rows, "
        f"and {ledger.half_done(before)} orders were charged for and not placed",
    )
    yield Check("One job ends with no decision by a person", job["state"] == "finished", _described(job))
    yield from _compared(errata, plain)


def _replay_everything(api: httpx.Client) -> dict[str, Any]:
    path = f"/api/v1/replay-jobs/{api.post('/api/v1/replay-jobs', json={'filter': {}}).json()['id']}"
    comes_true(lambda: api.get(path).json()["state"] == "preview")
    api.post(f"{path}/start").raise_for_status()
    comes_true(lambda: api.get(path).json()["state"] != "running", JOB_SECONDS)
    return dict(api.get(path).json())


def _send_again(store: Shop, logs: Iterator[dict[str, Any]]) -> None:
    """As careful as a script can be: oldest first, to the log's own environment, with its tenant and key."""
    for log in logs:
        request, payload = log["request_context"], log["raw_payload"]
        account = Account(log["environment"], request["headers"]["x-tenant-id"], request["user_id"])
        headers = {"Content-Type": "application/json", "Idempotency-Key": request.get("idempotency_key")}
        body = payload if isinstance(payload, str) else json.dumps(payload)
        given = {name: value for name, value in headers.items() if value}
        store.request(
            account, log["service_name"], request["method"], request["endpoint"], body.encode(), given
        )


def _described(job: dict[str, Any]) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in job["counts"].items() if count)
    skipped = ", ".join(f"{each['operations']} {each['reason']}" for each in job["preview"]["skipped"])
    return f"{job['state']}, with {counts} (the preview skipped {skipped}) {job['pause_reason']}".strip()


def _compared(errata: Verdict, plain: Verdict) -> Iterator[Check]:
    harms: dict[str, tuple[list[Any], list[Any]]] = {
        "Nothing is doubled": (errata.doubled, plain.doubled),
        "Nothing is overwritten": (errata.overwritten, plain.overwritten),
        "Nothing is in the wrong tenant or environment": (errata.misplaced, plain.misplaced),
    }
    for promise, (ours, theirs) in harms.items():
        yield Check(promise, not ours, f"Errata {len(ours)}, plain re-sending {len(theirs)}{_examples(ours)}")
    lost = len(errata.back) + len(errata.still_lost)
    yield Check(
        "Work that was wholly lost and is still wanted is back",
        len(errata.back) >= MIN_SHARE_BACK * lost,
        f"of {lost}, Errata {len(errata.back)}, plain re-sending {len(plain.back)}"
        + _examples(errata.still_lost),
    )


def _examples(faults: list[Any]) -> str:
    return "".join(f"\n        {each}" for each in faults[:5])
