"""The registry's files and releases, and the settings file: few items and many, all of them changed."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial

import httpx

from benchmarks.harness import Bench, Row
from benchmarks.preview import serving
from benchmarks.timings import Timings
from tests.support.processes import ERRATA

ROUNDS = 3


def run(bench: Bench) -> Iterator[Row]:
    for codes, items in ((25, 3), (bench.sized(100, 1000), bench.sized(10, 100))):
        bench.database()
        registry, settings = Timings(), Timings()
        with serving(bench) as client:
            for number in range(ROUNDS):
                _registry(client, registry, codes, number)
                _settings(bench, settings, items, number)
        yield from registry.rows(f"{codes:,} codes")
        yield from settings.rows(f"{items} each of targets, channels and ignore rules")


def _document(codes: int, edition: str) -> bytes:
    def code(n: int) -> dict[str, object]:
        words = {"ru": f"Шаг {n}, {edition}", "en": f"Step {n}, {edition}"}
        texts = {language: {"title": text, "message": f"{text}."} for language, text in words.items()}
        return {"description": words["en"], "ui_component": "Banner", "http_status": 500, "texts": texts}

    return json.dumps({"codes": {f"ERR-{10_000 + n}": code(n) for n in range(codes)}}).encode()


def _registry(client: httpx.Client, timings: Timings, codes: int, number: int) -> None:
    def load(kind: str, content: bytes) -> None:
        with timings.of(f"Importing {kind}"):
            answer = client.post("/api/v1/registry/import?take=*", content=content)
        assert len(answer.raise_for_status().json()["changes"]) >= codes

    def release(work: str, **options: str) -> str:
        with timings.of(work):
            answer = client.post("/api/v1/releases", json=options).raise_for_status().json()
        assert answer["created"]
        return str(answer["version"])

    load("json", _document(codes, f"first {number}"))
    timings.get("The page that publishes", client, "/admin/releases/publish/")
    first = release("Publishing")
    for kind in ("csv", "xlsx"):
        exported = timings.get(f"Exporting {kind}", client, f"/api/v1/registry/export?as={kind}")
        load("json", _document(codes, f"{kind} {number}"))
        with timings.of(f"Importing {kind}, unchanged since its export"):
            client.post("/api/v1/registry/import", content=exported).raise_for_status()
    release("Publishing")
    timings.get("The page that rolls back", client, f"/admin/releases/{first}/restore/")
    release("Rolling back", restore=first)


def _settings(bench: Bench, timings: Timings, items: int, number: int) -> None:
    each = range(items)
    document = {
        "ignore_rules": [{"route": f"/health/{n}", "note": f"Round {number}"} for n in each],
        "targets": [{"service_name": f"s{n}", "base_url": f"http://127.0.0.1:9/{number}"} for n in each],
        "channels": [{"name": f"c{n}", "medium": "email", "recipients": [f"{number}@a.test"]} for n in each],
    }
    command = partial(subprocess.run, env=bench.roles.environment(), check=True, capture_output=True)
    for action in ("diff", "apply"):
        with timings.of(f"`errata config {action}`"):
            command([ERRATA, "config", action, "-"], input=json.dumps(document).encode())
    with timings.of("`errata config export`"):
        command([ERRATA, "config", "export"])
