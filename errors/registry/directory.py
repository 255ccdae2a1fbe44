"""The directory that phones fetch: its bytes, and which of them a request gets."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from django.http.request import split_domain_port

from errors.base.access.models import Application
from errors.base.core.problems import NotFound
from errors.base.core.times import format_time
from errors.base.web.fast import FastResponse, problem_response
from errors.registry.caching import FRESHNESS, Cacheable, Header, encoded
from errors.registry.languages import choose_language
from errors.registry.live import Published, published
from errors.registry.models import Release

PATH = "auth/error-directory"
MAX_QUERY_LENGTH = 4096
MAX_PREFERENCE_LENGTH = 512
CORS = {
    "access-control-allow-origin": "*",
    "access-control-expose-headers": "ETag, X-Correlation-ID",
}
PREFLIGHT = FastResponse(
    204,
    encoded(
        {
            **CORS,
            "allow": "GET, HEAD, OPTIONS",
            "access-control-allow-methods": "GET, HEAD",
            # The asterisk does not cover Authorization, which apps add to every request.
            "access-control-allow-headers": "Authorization, If-None-Match, X-Correlation-ID, *",
            "access-control-max-age": 86400,
        }
    ),
    b"",
)


def directory_document(release: Published, language: str, languages: Sequence[str]) -> dict[str, Any]:
    """Phones in the field parse exactly these keys."""
    errors = {}
    for code, entry in release.content.codes.items():
        text = entry.text_in(language, languages)
        errors[code] = {
            "ui_component": entry.ui_component,
            "title": text["title"],
            "message": text["message"],
            "allow_retry": entry.allow_retry,
        }
    return {"version": release.version, "synced_at": format_time(release.published_at), "errors": errors}


class Directory:
    """One release in every language of its application."""

    def __init__(self, release: Published, languages: Sequence[str]) -> None:
        self.release = release
        self.languages = languages
        headers = {
            **CORS,
            "cache-control": f"public, {FRESHNESS}",
            "vary": "Accept-Language, Accept-Encoding",
        }
        # Phones send few distinct headers, and the bound holds whatever they send.
        self.language_for = lru_cache(maxsize=256)(partial(choose_language, languages))
        self.translations = {
            language: Cacheable(
                msgspec.json.encode(directory_document(release, language, languages)),
                {**headers, "content-language": language},
            )
            for language in languages
        }


class DirectoryCache:
    """Every application's directory at one moment. Requests only read it, so none can make it grow."""

    def __init__(self, by_slug: Mapping[str, Directory | None], slug_by_host: Mapping[str, str]) -> None:
        self.by_slug = by_slug
        self.slug_by_host = slug_by_host

    def refreshed(self) -> "DirectoryCache":
        """Reads the database, and renders only what has changed."""
        # Two queries: one that locked both tables could deadlock with a migration.
        newest = Release.objects.order_by("application_id", "-id").distinct("application_id")
        keys = {row[0]: row[1:] for row in newest.values_list("application_id", "id", "published_at")}
        by_slug: dict[str, Directory | None] = {}
        slug_by_host: dict[str, str] = {}
        for pk, slug, languages, hosts in Application.objects.values_list("id", "slug", "languages", "hosts"):
            slug_by_host |= dict.fromkeys(hosts, slug)
            held = self.by_slug.get(slug)
            if pk not in keys:
                by_slug[slug] = None
            elif held and (held.release.published_at, held.languages) == (keys[pk][1], languages):
                by_slug[slug] = held
            else:
                by_slug[slug] = Directory(published(*keys[pk]), languages)
        return DirectoryCache(by_slug, slug_by_host)

    def answer(self, method: str | None, query_string: str, header: Header) -> FastResponse:
        query = dict(parse_qsl(query_string[:MAX_QUERY_LENGTH])) if query_string else {}
        slug = query.get("app") or self._slug_at(header(b"host"))
        directory = self.by_slug.get(slug)
        if directory is None:
            return _not_found(
                f"The application {slug!r} has published no release yet."
                if slug in self.by_slug
                else "There is no application with this short name."
            )
        language = directory.language_for(
            asked=query.get("lang", "")[:MAX_PREFERENCE_LENGTH],
            accepted=header(b"accept-language")[:MAX_PREFERENCE_LENGTH],
        )
        return directory.translations[language].answer(method, header)

    def _slug_at(self, host: str) -> str:
        name = split_domain_port(host)[0] if self.slug_by_host else ""
        return self.slug_by_host.get(name, Application.DEFAULT)


def _not_found(detail: str) -> FastResponse:
    status, headers, body = problem_response(NotFound(detail))
    return FastResponse(status, [*headers, *encoded({**CORS, "cache-control": "no-store"})], body)
