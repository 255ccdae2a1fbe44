"""Seeded customers. After a failure they retry, change their minds or give up."""

import heapq
import json
import random
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from uuid import UUID

from drills.shop import outages
from drills.shop.ledger import Account, Ledger, Purchase
from drills.shop.running import Shop

TENANTS = ("north", "south")
# Few, so that equal requests meet: across tenants and environments, and when someone buys a thing again.
GOODS = ("гречка", "молоко", "tea", "bread", "apples", "soap", "coffee", "rice")
VOUCHERS = ("100", "200", "500", "1000")
SETTINGS = {"newsletter": ("on", "off"), "address": ("ул. Ленина, 1", "5 High St", "9 Mill Rd", None)}
ACTIONS_PER_CUSTOMER = 20

# Makes one request at each step, and yields how many of other people's come before its next.
Action = Generator[int, None, None]


@dataclass(frozen=True)
class Request:
    account: Account
    service: str
    method: str
    path: str
    body: dict[str, str] | None


class Users:
    def __init__(self, shop: Shop, *, seed: int, actions: int) -> None:
        self.shop, self.ledger, self.actions_left = shop, Ledger(), actions
        self.tally: Counter[str] = Counter()
        self._chance = random.Random(seed)
        self._outages = outages.schedule(random.Random(seed))
        self._customers = max(actions // ACTIONS_PER_CUSTOMER, 1)
        # Buying one of these again would be a retry, not a second purchase.
        self._given_up: set[Purchase] = set()

    def live(self) -> None:
        """One request at a time, so that the seed decides everything."""
        queue = [(number, number, self._life(number)) for number in range(self._customers)]
        while queue:
            turn, number, life = heapq.heappop(queue)
            if (pause := next(life, None)) is not None:
                heapq.heappush(queue, (turn + pause, number, life))
        outages.announce(self.shop.outage_file, None)

    def _life(self, number: int) -> Action:
        chance = self._chance
        while self.actions_left:
            environment = "staging" if chance.random() < 0.2 else "production"
            account = Account(environment, chance.choice(TENANTS), f"customer-{number}")
            # Half use an app that sends idempotency keys, and half a web page that does not.
            keyed = number % 2 == 0
            if chance.random() < 0.4:
                yield from self._change_setting(account, chance.choice(list(SETTINGS)), keyed=keyed)
            elif chance.random() < 0.7:
                purchase = Purchase(account, ("orders", "charges"), chance.choice(GOODS))
                yield from self._buy(purchase, "orders", "/orders", keyed=keyed)
            else:
                purchase = Purchase(account, ("top_ups",), chance.choice(VOUCHERS))
                yield from self._buy(purchase, "billing", "/top-ups", keyed=keyed)
            yield chance.randint(1, 2 * self._customers)

    def _buy(self, purchase: Purchase, service: str, path: str, *, keyed: bool) -> Action:
        if purchase in self._given_up:
            return
        self.ledger.purchases[purchase] += 1
        self.ledger.earlier |= {row: self.shop.count(row) for row in purchase.rows}
        request = Request(purchase.account, service, "POST", path, {"item": purchase.item})
        if not (yield from self._try(request, keyed=keyed)):
            self._given_up.add(purchase)
            self.tally["gave up"] += 1

    def _change_setting(self, account: Account, name: str, *, keyed: bool) -> Action:
        asked = self.ledger.settings[account, name]
        while True:
            asked.append(self._chance.choice([each for each in SETTINGS[name] if [each] != asked[-1:]]))
            method, body = ("DELETE", None) if asked[-1] is None else ("PUT", {"value": asked[-1]})
            if (
                yield from self._try(
                    Request(account, "orders", method, f"/settings/{name}", body), keyed=keyed
                )
            ):
                return
            changes_mind = self._chance.random() < 0.6
            yield self._pause()
            if not (changes_mind and self.actions_left):
                self.tally["gave up"] += 1
                return
            self.tally["changed their mind"] += 1

    def _try(self, request: Request, *, keyed: bool) -> Generator[int, None, bool]:
        """Says whether the user saw it succeed."""
        self.actions_left -= 1
        body = b"" if request.body is None else json.dumps(request.body, ensure_ascii=False).encode()
        headers = {"Content-Type": "application/json"} if body else {}
        if keyed:
            headers["Idempotency-Key"] = str(UUID(int=self._chance.getrandbits(128), version=4))
        for retry in range(1 + self._chance.choice((0, 0, 1, 2, 3))):
            if retry:
                self.tally["retries"] += 1
                yield self._pause()
            outages.announce(self.shop.outage_file, next(self._outages))
            if self.shop.request(
                request.account, request.service, request.method, request.path, body, headers
            ):
                return True
            self.tally["failed requests"] += 1
        return False

    def _pause(self) -> int:
        """At once, when the outage is likely to last, or a good while later."""
        return self._chance.choice((1, 2, self._chance.randint(1, 4 * self._customers)))
