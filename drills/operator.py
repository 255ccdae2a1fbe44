"""Replay load: someone who keeps starting a job for whatever is unrecovered."""

import contextlib
import threading
from typing import Any

import httpx

PAUSE_SECONDS = 0.5


class Operator:
    """It never repairs anything. Its one decision is to go on after a trial whose sends were killed."""

    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.resumed_trials = 0
        self.crashes: list[str] = []
        self._unfinished: list[int] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._stopping.wait(PAUSE_SECONDS):
            with contextlib.suppress(httpx.HTTPError):
                states = [self._follow(job) for job in list(self._unfinished)]
                if "preparing" not in states and "preview" not in states:
                    job = self._call("POST", "", json={"filter": {"replay_state": "unrecovered"}})
                    self._unfinished.append(job["id"])

    def _follow(self, number: int) -> str:
        job = self._call("GET", f"/{number}")
        if job["state"] == "preview":
            self._call("POST", f"/{number}/{'start' if job['counts']['pending'] else 'cancel'}")
        elif job["state"] == "paused" and job["pause"] == "trial":
            self._call("POST", f"/{number}/resume")
            self.resumed_trials += 1
        elif job["state"] in ("finished", "cancelled"):
            self._unfinished.remove(number)
        return str(job["state"])

    def _call(self, method: str, path: str, **options: Any) -> Any:
        answer = self.client.request(method, f"/api/v1/replay-jobs{path}", **options)
        if answer.status_code == 500:
            self.crashes.append(f"500 from {method} /api/v1/replay-jobs{path}")
        return answer.raise_for_status().json()
