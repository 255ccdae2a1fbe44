"""Which environment a log belongs to, and which ones a page or a request asks about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from django.db.models import Q

from errors.base.access.models import Application
from errors.base.core.text import clean
from errors.logs.models import LogSeries

PRODUCTION = "production"
# In lower case. A log that names no environment is production's.
PRODUCTION_SPELLINGS = frozenset({"", PRODUCTION, "prod", "live"})
EVERY = "*"
MAX_LENGTH = 512
ENVIRONMENT_HELP = "In any letter case. `production` includes `prod`, `live` and none. `*` is every one."

_TRIAL_WORD = re.compile(
    r"(?<![a-z])(stag(e|ing)|stg|dev(el(op(ment)?)?)?|test(s|ing)?|qa|uat|ci|integration|debug|local(host)?"
    r"|p?review|pr|sandbox|demo|(pre|non).?prod(uction)?)(?![a-z])"
)
_QUOTED = re.compile(r'["”»\\]')


def environment_of(spelling: str) -> str:
    """The one name for all of an environment's spellings."""
    name = spelling.strip().lower()
    return PRODUCTION if name in PRODUCTION_SPELLINGS else name


def is_live(environment: str) -> bool:
    """Whether real users may be there. An unfamiliar name, such as `eu-1`, must not silence an alert."""
    return not _TRIAL_WORD.search(environment.lower())


def leading(environments: Iterable[str]) -> set[str]:
    """The live ones, or all of them if none is live."""
    names = set(environments)
    return set(filter(is_live, names)) or names


def _has_production(spellings: Iterable[str]) -> bool:
    """Logs that name no environment must not hide a live one with another name, such as `eu-1`."""
    live = set(filter(is_live, spellings))
    named = {environment_of(spelling) for spelling in live if spelling.strip()}
    return PRODUCTION in named if named else bool(live)


def logged_spellings(application: Application) -> set[str]:
    series = LogSeries.objects.filter(application=application)
    return set(series.values_list("environment", flat=True).distinct())


@dataclass(frozen=True)
class EnvironmentFilter:
    # An environment's name, or EVERY.
    chosen: str = EVERY
    # Every spelling that the application has used.
    known: frozenset[str] = frozenset()

    @classmethod
    def of(cls, asked: str | None, known: Iterable[str]) -> Self:
        """With nothing asked for: production, where there is one."""
        spellings = frozenset(known)
        if asked and asked.strip():
            return cls(environment_of(clean(asked, MAX_LENGTH)), spellings)
        return cls(PRODUCTION if _has_production(spellings) else EVERY, spellings)

    @property
    def names(self) -> list[str]:
        """What can be chosen, production first."""
        names = {*map(environment_of, self.known), self.chosen} - {EVERY}
        return sorted(names, key=lambda name: (name != PRODUCTION, name))

    @property
    def hidden(self) -> list[str]:
        """The spellings that it leaves out."""
        return sorted(spelling for spelling in self.known if not self.takes(spelling))

    @property
    def is_unusual(self) -> bool:
        """Whether a link must name it, since a page would open on another."""
        return len(self.names) > 1 and not (self.chosen == PRODUCTION and _has_production(self.known))

    def takes(self, spelling: str) -> bool:
        return self.chosen in (EVERY, environment_of(spelling))

    def test(self, column: str) -> Q:
        """For a column of the known spellings. Empty when it leaves nothing out, which saves a join."""
        if not self.hidden:
            return Q()
        if self.chosen == PRODUCTION:
            return ~Q((f"{column}__in", self.hidden))
        return Q((f"{column}__in", sorted(filter(self.takes, self.known))))

    def log_parameters(self) -> dict[str, str]:
        """The same choice for the list of logs, whose `environment` is one exact spelling."""
        if not self.hidden:
            return {}
        taken = sorted(filter(self.takes, self.known)) or [self.chosen]
        if len(taken) == 1 and taken[0]:
            return {"environment": taken[0]}
        if self.chosen != PRODUCTION:
            # Without quotes, the search ignores letter case.
            return {"q": f"env:{'*'.join(self.chosen.split())}"}
        quoted = (_QUOTED.sub(r"\\\g<0>", spelling) for spelling in self.hidden)
        return {"q": " ".join(f'-env:"{spelling}"' for spelling in quoted)}


ALL = EnvironmentFilter()


def logged_environment(application: Application, asked: str | None) -> EnvironmentFilter:
    return EnvironmentFilter.of(asked, logged_spellings(application))
