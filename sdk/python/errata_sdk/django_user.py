"""Finds a Django request's user in the same way for failures and successes, without a query for each."""

from typing import Any

from django.utils.functional import SimpleLazyObject, empty

_MAX_SESSIONS = 10_000
_DJANGO_AUTH = "django.contrib.auth.middleware"


class UserFinder:
    """`request.user` is lazy. Where a view leaves it unloaded, it is loaded once for each session."""

    def __init__(self) -> None:
        self._by_session: dict[tuple[str, str], str | None] = {}

    def is_known(self, request: Any) -> bool:
        """Whether `find` can answer without the database."""
        return _loaded_user(request) is not empty or _session_of(request) in self._by_session

    def find(self, request: Any) -> str | None:
        try:
            if (user := _loaded_user(request)) is not empty:
                return _id_of(user)
            session = _session_of(request)
            if session and session in self._by_session:
                return self._by_session[session]
            user_id = _id_of(request.user)
            # Signing in changes the session's key, so a key never has two users.
            if session:
                if len(self._by_session) >= _MAX_SESSIONS:
                    del self._by_session[next(iter(self._by_session))]
                self._by_session[session] = user_id
            return user_id
        except Exception:
            # Loading the user needs the database, which may be what failed.
            return None


def _loaded_user(request: Any) -> Any:
    """The user, None if the request has none, or `empty` if it would have to be loaded."""
    user = getattr(request, "user", None)
    # `isinstance` would load it.
    if not issubclass(type(user), SimpleLazyObject) or vars(user)["_wrapped"] is not empty:
        return user
    return vars(request).get("_acached_user", empty) if _is_djangos(user) else empty


def _is_djangos(lazy_user: Any) -> bool:
    return getattr(vars(lazy_user).get("_setupfunc"), "__module__", "") == _DJANGO_AUTH


def _session_of(request: Any) -> tuple[str, str] | None:
    """Only Django's own lazy user is known to depend on nothing but the session."""
    key = getattr(getattr(request, "session", None), "session_key", None)
    return (request.META.get("HTTP_HOST", ""), key) if key and _is_djangos(request.user) else None


def _id_of(user: Any) -> str | None:
    return str(user.pk) if user is not None and user.is_authenticated and user.pk is not None else None
