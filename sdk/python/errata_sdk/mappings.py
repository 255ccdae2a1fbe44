"""Turns an exception into a published error code and HTTP status."""

import json
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from errata_sdk.replay_rules import ReplayRules


class Verdict(NamedTuple):
    code: str | None
    status: int


UNMAPPED = Verdict("ERR-999", 500)
_MAX_CAUSES = 5


class CodedError(Exception):
    """A business error. `status` is used only while the code is not in the cached mappings."""

    def __init__(self, code: str, message: str = "", *, status: int = UNMAPPED.status) -> None:
        super().__init__(message or code)
        self.code = code
        self.status = _error_status(status)


@dataclass(frozen=True)
class Rule:
    verdict: Verdict
    exception_classes: tuple[str, ...]
    endpoints: tuple[str, ...]

    def closeness(self, route: str) -> int | None:
        """Higher for a narrower endpoint; None if the rule does not apply to the route."""
        if not self.endpoints:
            return 0
        matching = (
            pattern for pattern in self.endpoints if fnmatchcase(route.rstrip("/"), pattern.rstrip("/"))
        )
        return max(
            (sys.maxsize if "*" not in pattern else len(pattern) for pattern in matching), default=None
        )


@dataclass(frozen=True)
class Mappings:
    path_prefix: str = ""
    rules: tuple[Rule, ...] = ()
    # None until the portal has been heard, and for a portal that takes no successes.
    replay: ReplayRules | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            document = json.loads(body)
            rules = tuple(
                Rule(
                    Verdict(item["error_code"], _error_status(item["http_status"])),
                    tuple(item["exception_classes"]),
                    tuple(item["endpoints"]),
                )
                for item in document["mappings"]
            )
            replay = ReplayRules(document["replay"]) if "replay" in document else None
            return cls(document["path_prefix"].rstrip("/"), rules, replay)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError("the answer is not a list of error mappings") from error

    @property
    def tenant_list(self) -> frozenset[str]:
        """Empty for the default rule."""
        return self.replay.tenant_headers if self.replay else frozenset()

    def _below_prefix(self, route: str) -> str:
        return route.removeprefix(self.path_prefix) if route.startswith(self.path_prefix + "/") else route

    def for_exception(self, error: BaseException, route: str, *, is_handled: bool = False) -> Verdict:
        """The nearest class wins, then the narrowest endpoint, then a name with its module.

        An unmapped exception takes the code of what it was raised `from`, since ORMs wrap driver errors.
        A code for `Exception` itself is meant for crashes, so it does not apply to one that `is_handled`.
        """
        route = self._below_prefix(route)
        for _ in range(_MAX_CAUSES):
            if isinstance(error, CodedError):
                published = (rule.verdict for rule in self.rules if rule.verdict.code == error.code)
                return next(published, Verdict(error.code, error.status))
            for ancestor in type(error).__mro__:
                if is_handled and ancestor in Exception.__mro__:
                    continue
                if verdict := self._for_class(ancestor, route):
                    return verdict
            if error.__cause__ is None:
                break
            error = error.__cause__
        return UNMAPPED

    def for_response(self, status: int, route: str) -> Verdict:
        """The code of an answer that the application made itself.

        A 5xx is not matched by status: a guessed code could start an automatic replay of work that was
        applied. A 403 or a 404 takes only a code made for its endpoint, so that a scanner's has none.
        """
        if status not in (401, 403, 404):
            return Verdict(UNMAPPED.code if status >= 500 else None, status)
        route = self._below_prefix(route)
        ranked = [
            (closeness, rule.verdict)
            for rule in self.rules
            if rule.verdict.status == status
            and (status == 401 or (rule.endpoints and not rule.exception_classes))
            and (closeness := rule.closeness(route)) is not None
        ]
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else Verdict(None, status)

    def _for_class(self, ancestor: type, route: str) -> Verdict | None:
        ranked = [
            ((closeness, "." in name), rule.verdict)
            for rule in self.rules
            for name in rule.exception_classes
            if _names(name, ancestor) and (closeness := rule.closeness(route)) is not None
        ]
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def class_name(cls: type) -> str:
    return cls.__qualname__ if cls.__module__ == "builtins" else f"{cls.__module__}.{cls.__qualname__}"


def unwrap(error: BaseException) -> BaseException:
    """Task groups wrap even a single failure in a group."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error


def _names(name: str, cls: type) -> bool:
    if name in (cls.__name__, class_name(cls)):
        return True
    # People write the name they import (`jwt.ExpiredSignatureError`). Nothing is imported to find out.
    module, _, attribute = name.rpartition(".")
    return getattr(sys.modules.get(module), "__dict__", {}).get(attribute) is cls


def _error_status(status: object) -> int:
    # A failure answered with 2xx would tell the phone and the portal that the work is done.
    return status if isinstance(status, int) and 400 <= status <= 599 else UNMAPPED.status
