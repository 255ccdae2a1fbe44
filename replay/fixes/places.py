"""Following a JSON pointer, and changing what it points at."""

import json
import re
from dataclasses import dataclass

from django.utils.translation import gettext

from replay.fixes.steps import Path
from replay.fixes.tree import Budget, Item, Node, NotApplicable

_is_index = re.compile(r"0|[1-9][0-9]{0,9}").fullmatch


@dataclass(slots=True)
class Place:
    """A position among a container's items. There may be nothing at it yet."""

    items: list[Item]
    index: int
    # None in an array.
    name: str | None = None

    @property
    def is_taken(self) -> bool:
        return self.index < len(self.items)

    @property
    def item(self) -> Item:
        if not self.is_taken:
            raise NotApplicable(gettext("no such path"))
        return self.items[self.index]

    def put(self, node: Node) -> None:
        if self.is_taken:
            self.item.node = node
        else:
            self.insert(node)

    def insert(self, node: Node) -> None:
        """Laid out like its neighbours."""
        new = Item(node)
        if self.items:
            new.before, new.colon = self.items[-1].before, self.items[-1].colon
            if self.index == 0:
                new.before, self.items[0].before = self.items[0].before, new.before
        if self.name is not None:
            give_name(new, self.name)
            new.colon = new.colon or b":"
        self.items.insert(self.index, new)

    def take(self) -> Node:
        taken = self.item
        del self.items[self.index]
        if self.index == 0 and self.items:
            self.items[0].before = taken.before
        return taken.node


def give_name(item: Item, name: str) -> None:
    item.name = name
    item.key = item.shown_key = json.dumps(name, ensure_ascii=False).encode(errors="backslashreplace")


def find_places(root: Place, path: Path, budget: Budget, *, wildcards: bool) -> list[Place]:
    """With `wildcards`, `*` stands for every item of an array. Later items come first, for removal."""
    places = [root]
    for segment in path:
        containers = [place.item.node for place in places]
        places = []
        for container in containers:
            items = container.open(budget)
            if container.is_object:
                places.append(member_place(items, segment))
            elif wildcards and segment == "*":
                places += [Place(items, index) for index in reversed(range(len(items)))]
            elif segment == "-":
                places.append(Place(items, len(items)))
            elif _is_index(segment) and int(segment) <= len(items):
                places.append(Place(items, int(segment)))
            else:
                raise NotApplicable(gettext("no such item in the list"))
    return places


def member_place(items: list[Item], name: str) -> Place:
    found = [index for index, item in enumerate(items) if item.name == name]
    if len(found) > 1:
        # Parsers disagree about which of the two counts.
        raise NotApplicable(gettext("the payload has this field twice"))
    return Place(items, found[0] if found else len(items), name)
