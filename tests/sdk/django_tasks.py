"""A Django project in one file, with a view and Celery tasks. TASKS_DIR holds its SQLite database."""

import os

import django
from celery import Celery
from django.conf import settings
from django.db import connection
from django.http import HttpResponse
from django.urls import path

from errata_sdk import Errata, ErrataHandler
from errata_sdk.celery import install, once

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{os.environ['TASKS_DIR']}/db"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "errata_sdk.once.django"],
    MIDDLEWARE=["errata_sdk.django.ErrataMiddleware"],
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["testserver"],
    SECRET_KEY="tests",
    ERRATA={"service": "site"},
)
django.setup()

from errata_sdk.once.django import DjangoGuard  # noqa: E402

errata = Errata("site")
app = Celery(broker=os.environ["TASKS_BROKER"], task_default_queue="site", worker_hijack_root_logger=False)
install(app, errata)


def write(entry):
    connection.cursor().execute("INSERT INTO ledger VALUES (%s)", [entry])
    if entry.startswith("bad"):
        raise KeyError(entry)


plain = app.task(name="site.plain")(write)


@app.task(name="site.guarded", bind=True)
@once(DjangoGuard())
def guarded(self, entry):
    write(entry)


def order(request):
    from django.contrib.auth.models import User

    request.user = User(pk=7)
    for _ in range(2):
        guarded.apply_async(["good"], task_id="t-1")
    guarded.delay("bad, rolled back")
    plain.delay("bad, committed")
    return HttpResponse()


urlpatterns = [path("orders", order)]

if __name__ == "__main__":
    import logging

    from django.core.management import call_command
    from django.test import Client

    logging.getLogger().addHandler(ErrataHandler(errata))
    call_command("migrate", "errata_once", verbosity=0)
    connection.cursor().execute("CREATE TABLE ledger (entry text)")
    Client().post("/orders", headers={"X-Correlation-ID": "tap-1"})
    app.worker_main(["worker", "--pool", "solo", "--without-mingle", "--without-gossip"])
