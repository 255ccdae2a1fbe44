"""Schemathesis sends valid and invalid requests to every operation of the OpenAPI schema."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import httpx

from drills.report import Check
from drills.web import Web, web_alone
from tests.support.processes import ERRATA

LEFT_OUT = (
    # Generated addresses get stored. Only a worker, a consumer or one of these would contact them.
    r"^/api/v1/(alert-channels|replay-targets|dead-letter-sources)/[^/]+/(test|check)$"
    # It would soon revoke the drill's own key.
    r"|^/api/v1/keys/.+/revoke$"
)
# So that small ids find something.
SEEDS = {
    "error-logs": [
        {
            "message": "pool timed out",
            "error_code": "ERR-702",
            "service_name": "shop",
            "request_context": {"method": "POST", "endpoint": "/orders", "user_id": "0"},
            "raw_payload": {"order": 1, "password": "hunter2-hunter2"},
        },
        "a record for the quarantine",
    ],
    "client-logs": [{"correlation_id": "0", "error_details": {"local_error_code": "RN-NET-04"}}],
}


def schema(folder: Path, *, seed: int, examples: int, phases: str = "coverage,fuzzing") -> Iterator[Check]:
    with web_alone(folder) as web:
        url, authorization = f"http://127.0.0.1:{web.port}", f"Bearer {web.key}"
        for path, records in SEEDS.items():
            answer = httpx.post(
                f"{url}/api/v1/{path}", json=records, headers={"Authorization": authorization}
            )
            answer.raise_for_status()
        command = [
            *(str(Path(ERRATA).with_name("schemathesis")), "run", f"{url}/api/v1/schema"),
            *(f"--header=Authorization: {authorization}", "--checks=not_a_server_error"),
            *(f"--exclude-path-regex={LEFT_OUT}", "--max-redirects=0", "--request-timeout=60"),
            *(f"--seed={seed}", f"--max-examples={examples}", f"--phases={phases}", "--no-shrink"),
            *("--generation-database=none", "--suppress-health-check=all", "--warnings=off", "--no-color"),
        ]
        environment = os.environ | {
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py"))
        }
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        output = result.stdout + result.stderr
        totals = [line.strip() for line in output.splitlines() if "Tested:" in line or " generated" in line]
        yield Check(
            "No request gets a 5xx", not result.returncode, output if result.returncode else "; ".join(totals)
        )
        yield Check("No exception is logged", not (crashes := _crashes(web)), str(dict(crashes) or "none"))


def _crashes(web: Web) -> Counter[str]:
    """Also those after the status line, in a streamed answer."""
    lines = (json.loads(line) for line in web.log.read_text().split("\n") if line.startswith("{"))
    return Counter(line["stack_trace"].splitlines()[-1] for line in lines if "stack_trace" in line)
