"""`capture` and the logging handler, outside a request."""

import logging
import subprocess
import sys

import pytest

from errata_sdk import ErrataHandler, correlate, set_user
from tests.sdk.peers import sdk_environment

JOB = """
import logging.config, sys
logging.config.dictConfig({
    "version": 1, "root": {"handlers": ["errata"], "level": "INFO"},
    "handlers": {"errata": {"class": "errata_sdk.ErrataHandler", "service": "nightly"}},
})
logging.warning("Not an error")
logging.error("Skipped %d rows", 7, extra={"fingerprint": ["import"], "rate": float("nan"), "at": sys})
import errata_sdk.once
logging.root.handlers[0].errata.close(60)
"""


def test_a_short_job_delivers_its_error_and_needs_only_the_standard_library(portal, tmp_path):
    # With -S, no installed package can be imported.
    subprocess.run([sys.executable, "-S", "-c", JOB], env=sdk_environment(portal, tmp_path), check=True)

    [log] = portal.logs
    assert (log["service_name"], log["message"], log["fingerprint"]) == (
        "nightly",
        "Skipped 7 rows",
        ["import"],
    )
    assert log["extra"] == {"rate": "<float>", "at": "<module 'sys' (built-in)>"}


def test_capture_takes_the_exception_being_handled_and_the_jobs_ids(make_errata, portal):
    errata, logger = make_errata(), logging.Logger("job")
    logger.addHandler(ErrataHandler(errata))
    with correlate("job-7"):
        set_user(204)
        try:
            raise KeyError("rate")
        except KeyError:
            errata.capture(code="ERR-601")
            logger.exception("The same again")
        logger.error("Last")

    first, last = portal.wait_for_logs(2)
    assert (first["exception_class"], first["error_code"], first["correlation_id"]) == (
        "KeyError",
        "ERR-601",
        "job-7",
    )
    assert (first["request_context"], last["message"]) == ({"user_id": "204"}, "Last")
    with pytest.raises(TypeError, match="needs an exception"):
        errata.capture()
