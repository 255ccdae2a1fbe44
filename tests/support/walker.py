"""Sends requests to every page and endpoint in the URL configuration, and undoes each one."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import quote, urlencode

from django.db import connection, transaction
from django.urls import get_resolver

from portal.urls import FAST
from tests.support.samples import samples

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_ARGUMENT = re.compile(r"\(\?P<url>.*|<(?:\w+:)?(\w+)>")


@dataclass(frozen=True)
class Call:
    # With `*` for each argument, such as "admin/logs/*/".
    route: str
    method: str
    path: str
    # The query of a GET, else a form or a JSON body. Bytes go as they are.
    data: object = field(default_factory=dict)

    @property
    def is_page(self):
        return self.route.startswith("admin/")

    @property
    def is_fast(self):
        routes = FAST
        return any(self.method in each.methods and re.fullmatch(each.path, self.path) for each in routes)

    def __str__(self):
        return f"{self.method} {self.path} {self.data!a:.200}"


def patterns(entries=None, prefix=""):
    """Each URL pattern with the methods that it takes. A page is tried with GET and POST."""
    for entry in get_resolver().url_patterns if entries is None else entries:
        pattern = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            yield from patterns(entry.url_patterns, pattern)
        elif actions := getattr(entry.callback, "actions", None):
            yield pattern, [method for method in METHODS if method.lower() in actions]
        elif view := getattr(entry.callback, "view_class", None):
            yield pattern, [method for method in METHODS if hasattr(view, method.lower())]
        else:
            yield pattern, ["GET", "POST"]


def route_of(pattern):
    return _ARGUMENT.sub("*", pattern) or "/"


def path_of(pattern, ids):
    ids = {None: "nowhere/", "project_number": 1, "content_type_id": 1, "object_id": 1} | ids
    if "mobile-logs" in pattern:
        ids["log_id"] = ids["mobile_log_id"]
    return "/" + _ARGUMENT.sub(lambda argument: quote(str(ids[argument[1]])), pattern)


def calls(world, **ids):
    """At least one for each route and method. A sample's "@" member replaces ids in the path."""
    known = samples(world)
    for pattern, methods in patterns():
        route = route_of(pattern)
        for method in methods:
            for sample in known.pop(f"{method} {route}", [{}]):
                data = dict(sample) if isinstance(sample, dict) else sample
                chosen = data.pop("@", {}) if isinstance(data, dict) else {}
                yield Call(route, method, path_of(pattern, vars(world) | chosen | ids), data)
    assert not known, f"Samples for no route: {list(known)}"


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def send(client, call, prefix=""):
    """The answer's `seen` is all that the caller gets, headers included."""
    path, body, kind = prefix + call.path, call.data, "application/json"
    if call.method in ("GET", "HEAD"):
        path, body = f"{path}?{urlencode(body, doseq=True)}", b""
    elif call.is_page:
        body, kind = urlencode(body, doseq=True), "application/x-www-form-urlencoded"
    elif not isinstance(body, bytes):
        body = json.dumps(body)
    # Signing out and changing the language are undone too.
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    client.raise_request_exception = False
    answer = client.generic(call.method, path, body, kind)
    answer.body = answer.getvalue().decode(errors="replace")
    answer.seen = f"{answer.headers}\n{answer.body}"
    client.cookies = type(client.cookies)(cookies)
    return answer


def visit(client, call, prefix=""):
    with undone():
        return send(client, call, prefix)


def writes():
    """How many rows this transaction has written so far, by table, as PostgreSQL itself counts them."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT oid::regclass::text, n FROM pg_class, LATERAL (
                SELECT pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
                    + pg_stat_get_xact_tuples_deleted(oid) AS n
            ) counted
            WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
            """
        )
        return dict(cursor.fetchall())


def written_since(before):
    return {table for table, count in writes().items() if count != before.get(table, 0)}


def elements(html):
    """Each start tag with its attributes."""
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def around(pattern, text, most=3):
    """Short excerpts, for a failure's message."""
    return [text[max(hit.start() - 40, 0) : hit.end() + 20] for hit in re.finditer(pattern, text, re.I)][
        :most
    ]
