"""Points Django at a private PostgreSQL and Redis, which start when the first test needs them."""

import gc
import os
import shutil
import tempfile
from contextlib import ExitStack

import django
import pytest
from hypothesis import HealthCheck, settings

from portal.datadir import DataDir
from portal.stack import servers

pytest_plugins = ["tests.support.browser", "tests.support.people", "tests.support.processes"]

settings.register_profile(
    "errata", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("errata")

LOCK = pytest.StashKey[int]()


def pytest_configure(config):
    if config.getoption("numprocesses") and not hasattr(config, "workerinput"):
        return  # Each worker has servers of its own, and would inherit these settings.
    for name in list(os.environ):
        if name in ("DATABASE_URL", "REDIS_URL") or (name.startswith("ERRATA_") and "_TEST_" not in name):
            del os.environ[name]
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    folder = tempfile.mkdtemp(prefix="errata-tests-")
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(
        ERRATA_DATA_DIR=folder,
        DJANGO_SETTINGS_MODULE="portal.settings",
        # Playwright keeps an event loop on the thread that the tests run on.
        DJANGO_ALLOW_ASYNC_UNSAFE="1",
    )
    config.stash[LOCK] = cleanup.enter_context(servers.claimed(DataDir.configured()))
    # At Python's default, collecting takes a fifth of this process's time.
    gc.set_threshold(50_000)
    django.setup()
    from errors.privacy import erasing

    # So that an erasure is finished when its call returns, on a busy machine too.
    erasing.FOREGROUND_SECONDS = 15


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A worker cannot send a lone surrogate, which some tests get logged."""
    report = yield
    report.sections = [
        (name, text.encode(errors="backslashreplace").decode()) for name, text in report.sections
    ]
    return report


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("A skipped test fails the run in CI.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def services(pytestconfig):
    from tests.support.processes import Services

    with ExitStack() as cleanup:
        yield Services(DataDir.configured(), pytestconfig.stash[LOCK], cleanup)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(services):
    """Makes pytest-django wait for the servers."""


@pytest.fixture(scope="module", autouse=True)
def only_current_partitions_are_left(django_db_blocker):
    """A flush empties tables and drops none, so one file's old logs would leave partitions to the next."""
    yield
    from django.db import connection
    from django.utils import timezone

    from errors.logs.partitions import partition_days, partition_name
    from errors.logs.tasks import DAYS_AHEAD

    if connection.settings_dict["NAME"].startswith("test_"):
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            for day in partition_days():
                if abs(day - timezone.now().date()).days > DAYS_AHEAD:
                    cursor.execute(f"DROP TABLE {partition_name(day)}")
