"""The `errata` command: `up`, and every Django management command."""

import argparse
import gc
import os
import sys

from errors.reporting.prometheus.process_files import shared_counters
from portal.datadir import DataDir
from portal.env import StartupError

NEED_NO_INSTANCE = {"help", "--help", "-h", "version", "--version"}
NEED_NO_SECRETS = {"doctor", "restore"}


def main() -> None:
    common = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    common.add_argument("--data-dir", help="where secrets and the private servers' files live")
    options, arguments = common.parse_known_args()
    if options.data_dir:
        os.environ["ERRATA_DATA_DIR"] = options.data_dir
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    try:
        if arguments[:1] == ["up"]:
            _up(common, arguments[1:])
        elif arguments[:1] == ["web"]:
            with shared_counters():
                _manage(arguments)
        else:
            _manage(arguments or ["help"])
    except StartupError as error:
        sys.exit(f"errata: {error}")


def _up(common: argparse.ArgumentParser, arguments: list[str]) -> None:
    from portal.stack.up import up

    parser = argparse.ArgumentParser("errata up", parents=[common], description="Runs the whole portal.")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--demo", action="store_true", help="use a separate instance full of sample failures")
    options = parser.parse_args(arguments)
    up(port=options.port, demo=options.demo)


def _manage(arguments: list[str]) -> None:
    from django.conf import settings
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    from errors.base.core.problems import Problem
    from errors.base.vault.keyring import WrongKeyError

    if arguments[0] in NEED_NO_INSTANCE:
        print("errata up [--port PORT] [--data-dir DIR] [--demo] runs the whole portal.")
    elif not settings.SECRETS_FOUND and _needs_secrets(arguments):
        raise StartupError(
            f"No secrets in {DataDir.configured().path}. Run `errata up` first, pass its --data-dir, "
            "or set ERRATA_SECRET_KEY and ERRATA_ENCRYPTION_KEYS."
        )
    _load_django()
    try:
        execute_from_command_line(["errata", *arguments])
    except OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        raise StartupError(f"PostgreSQL is not available ({cause}). Is Errata running?") from error
    except (Problem, WrongKeyError) as error:
        raise StartupError(str(error)) from error


def _load_django() -> None:
    """Nearly all that loading makes is kept, and looking for garbage in it takes a sixth of the time."""
    import django

    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()


def _needs_secrets(arguments: list[str]) -> bool:
    """A CI job has none, and may still check a registry's file or reach a portal by its URL."""
    options = {argument.partition("=")[0] for argument in arguments}
    return not (
        arguments[0] in NEED_NO_SECRETS
        or arguments[:2] == ["registry", "check"]
        or (arguments[0] == "config" and options & {"--url", "--help", "-h"})
    )
