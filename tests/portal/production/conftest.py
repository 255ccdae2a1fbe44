import subprocess
from uuid import uuid4

import psycopg
import pytest

from tests.support.processes import ERRATA, Roles


@pytest.fixture
def errata(services, tmp_path):
    """Runs a command against the test database, unless a setting says otherwise."""

    def run(*arguments, **settings):
        environment = Roles(services, tmp_path).environment(**settings)
        command = [ERRATA, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def new_database(services):
    """Returns the URL of an empty database, made with these options of CREATE DATABASE."""

    def create(options=""):
        name = f"scratch_{uuid4().hex}"
        with psycopg.connect(services.data.private_database_url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return services.data.private_database_url(name)

    return create
