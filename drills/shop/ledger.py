"""What the users meant, and how the shop's database compares with that. Nothing here asks Errata."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Account(NamedTuple):
    environment: str
    tenant: str
    customer: str


class Purchase(NamedTuple):
    account: Account
    # Each of these gets one row.
    tables: tuple[str, ...]
    item: str

    @property
    def rows(self) -> list["Row"]:
        return [(self.account, table, self.item) for table in self.tables]


Row = tuple[Account, str, str]
SettingName = tuple[Account, str]


class Contents(NamedTuple):
    """The databases of both environments at one moment."""

    rows: Counter[Row]
    settings: dict[SettingName, str]


@dataclass
class Verdict:
    """Of one replay. What was already wrong before it is not counted."""

    doubled: list[Row] = field(default_factory=list)
    overwritten: list[SettingName] = field(default_factory=list)
    misplaced: list[Row | SettingName] = field(default_factory=list)
    back: list[Purchase | SettingName] = field(default_factory=list)
    still_lost: list[Purchase | SettingName] = field(default_factory=list)


@dataclass
class Ledger:
    # How many times each was meant.
    purchases: Counter[Purchase] = field(default_factory=Counter)
    # How many equal rows there were before the latest purchase that asked for one.
    earlier: dict[Row, int] = field(default_factory=dict)
    # The values that were asked for, in order. None clears the setting.
    settings: dict[SettingName, list[str | None]] = field(default_factory=lambda: defaultdict(list))

    def doubled_by_users(self, contents: Contents) -> int:
        extra = (contents.rows[row] - meant for each, meant in self.purchases.items() for row in each.rows)
        return sum(count for count in extra if count > 0)

    def half_done(self, contents: Contents) -> int:
        """Such as an order that was charged for and not placed."""
        return sum(len(set(self._written(each, contents))) > 1 for each in self.purchases)

    def judge(self, before: Contents, after: Contents) -> Verdict:
        verdict = Verdict()
        for row, count in after.rows.items():
            if row in self.earlier:
                verdict.doubled += [row] * (count - max(before.rows[row], self.earlier[row] + 1))
            else:
                verdict.misplaced += [row] * (count - before.rows[row])
        for purchase in self.purchases:
            if not any(self._written(purchase, before)):
                (verdict.back if all(self._written(purchase, after)) else verdict.still_lost).append(purchase)
        for name in {*self.settings, *before.settings, *after.settings}:
            asked, old, new = (
                self.settings.get(name, [None]),
                before.settings.get(name),
                after.settings.get(name),
            )
            if new not in (old, asked[-1]):
                (verdict.overwritten if new in asked else verdict.misplaced).append(name)
            if old != asked[-1]:
                (verdict.back if new == asked[-1] else verdict.still_lost).append(name)
        return verdict

    def _written(self, purchase: Purchase, contents: Contents) -> list[bool]:
        return [contents.rows[row] > self.earlier[row] for row in purchase.rows]
