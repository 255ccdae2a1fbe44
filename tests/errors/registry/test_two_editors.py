"""Two editors do everything in any order, and no saved value goes without someone giving it up.

The model knows nothing of the merge. It lets a cell of the draft change only when the editor edited that
cell and had seen its value, or was shown it in a conflict and chose to replace it.
"""

import csv
import io
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from errors.base.access.actors import system_actor
from errors.base.core.problems import NotFound
from errors.registry import drafts
from errors.registry.content import etag_of
from errors.registry.files.exporting import export
from errors.registry.files.importing import import_file
from errors.registry.files.upload import Source
from errors.registry.live import live_content
from errors.registry.merging import NO_CHOICES, Choices, Unsettled
from errors.registry.models import Edit
from errors.registry.publishing import Plan, history, opened, publish
from errors.registry.rollback import Rollback, restore

CODES, LANGUAGES = ("ERR-701", "ERR-702", "ERR-703"), ("ru", "en")
STEPS = 120


def cells_of(content):
    return {
        (code, language): text["message"]
        for code, entry in content.codes.items()
        for language, text in entry.texts.items()
    }


def cells_in(proposals):
    """What a conflict shows of the draft."""
    return {
        (each.subject, field.field.split(".")[1]): field.before
        for each in proposals
        for field in each.fields
        if field.field.startswith("texts.")
    }


@dataclass
class Editor:
    actor: object
    # The draft when their page was opened.
    page: object


class Office:
    def __init__(self, application, seed):
        self.application, self.chance, self.happened = application, random.Random(seed), Counter()
        self.values = (f"Text {number}" for number in range(10**6))
        first = system_actor(application, "first")
        for code in CODES[:2]:
            drafts.save_code(first, code, self.texts(LANGUAGES), replace=True)
        publish(first)
        self.editors = [Editor(system_actor(application, name), self.draft()) for name in ("anna", "boris")]
        # By text: who saved it, for as long as it is unpublished.
        self.unpublished = {}
        self.files = [self.exported(first)]

    def draft(self):
        return drafts.draft_content(self.application)

    def live(self):
        return cells_of(live_content(self.application.pk))

    def texts(self, languages):
        return {"texts": {language: {"message": next(self.values)} for language in languages}}

    def exported(self, actor):
        version = self.chance.choice(["draft", "live"])
        content = self.draft() if version == "draft" else live_content(self.application.pk)
        return export(actor, "csv", version=version).body, cells_of(content)

    def step(self):
        editor, code = self.chance.choice(self.editors), self.chance.choice(CODES)
        actions = [
            self.save,
            self.discard,
            self.remove,
            self.export,
            self.load,
            self.publish,
            self.undo,
        ]
        [action] = self.chance.choices(actions, [6, 3, 1, 1, 3, 2, 2])
        if self.chance.random() < 0.4:
            self.look(editor, code)
        before = cells_of(self.draft())
        # What the editor gave up, and what must now be in the draft.
        given_up, wanted = action(editor, code) or ({}, {})
        after, live = cells_of(self.draft()), self.live()

        lost = {cell: text for cell, text in before.items() if after.get(cell) != text}
        assert lost.items() <= given_up.items(), (action.__name__, lost)
        assert wanted.items() <= after.items(), (action.__name__, wanted)
        self.happened[action.__name__] += after != before
        mine = {text: editor.actor.name for text in after.values() if text not in before.values()}
        if action != self.undo:
            self.unpublished |= mine
        self.unpublished = {
            text: name for text, name in self.unpublished.items() if text not in live.values()
        }

    def answering(self, change):
        """Runs the change, answering conflicts at random. Gives the proposals that were taken and left."""
        before = self.draft()
        try:
            change(NO_CHOICES)
        except Unsettled as unsettled:
            assert self.draft() == before
            conflicts = [each for each in unsettled.proposals if each.conflict]
            taken = [each for each in conflicts if self.chance.random() < 0.5]
            left = [each for each in conflicts if each not in taken]
            change(Choices(frozenset(each.id for each in taken), frozenset(each.id for each in left)))
            self.happened["conflict"] += 1
            return cells_in(taken), cells_in(left)
        return {}, {}

    def terms(self, editor, code, choices):
        return drafts.Terms(base=etag_of(editor.page.codes.get(code)), choices=choices)

    def look(self, editor, code):
        editor.page = self.draft()

    def export(self, editor, code):
        self.files.append(self.exported(editor.actor))

    def save(self, editor, code):
        """As a form does, it sends the untouched language too."""
        seen = {cell: text for cell, text in cells_of(editor.page).items() if cell[0] == code}
        edited = [self.chance.choice(LANGUAGES)] if seen else LANGUAGES
        typed = {(code, language): next(self.values) for language in edited}
        values = {"texts": {language: {"message": text} for (_, language), text in (seen | typed).items()}}
        taken, left = self.answering(
            lambda choices: drafts.save_code(
                editor.actor, code, values, replace=not seen, terms=self.terms(editor, code, choices)
            )
        )
        return self.outcome(typed, seen, taken, left)

    def outcome(self, typed, seen, taken, left):
        overwritten = {cell: text for cell, text in seen.items() if cell in typed}
        return overwritten | taken, {cell: text for cell, text in typed.items() if cell not in left}

    def load(self, editor, code):
        sheet, seen = self.chance.choice(self.files)
        header, *rows = csv.reader(io.StringIO(sheet.removeprefix("\ufeff"), newline=""))
        if not rows:
            return None
        row, language = self.chance.choice(rows), self.chance.choice(LANGUAGES)
        row[header.index(f"message_{language}")] = text = next(self.values)
        csv.writer(written := io.StringIO()).writerows([header, *rows])
        source = Source(written.getvalue().encode())
        taken, left = self.answering(lambda choices: import_file(editor.actor, source, choices=choices))
        return self.outcome({(row[0], language): text}, seen, taken, left)

    def discard(self, editor, code, undo=drafts.revert_code):
        """Without a question, it may drop only what the editor saw, and no colleague's unpublished text."""
        own = {
            cell: text
            for cell, text in cells_of(editor.page).items()
            if cell[0] == code and self.unpublished.get(text, editor.actor.name) == editor.actor.name
        }
        try:
            taken, _ = self.answering(
                lambda choices: undo(editor.actor, code, terms=self.terms(editor, code, choices))
            )
        except NotFound:
            return None
        return own | taken, {}

    def remove(self, editor, code):
        return self.discard(editor, code, drafts.remove_code)

    def publish(self, editor, code):
        chosen = [each for each in Plan.of(self.application).proposals if self.chance.random() < 0.7]
        expected, draft = self.live(), cells_of(self.draft())
        for cell in cells_in(chosen):
            expected[cell] = draft.get(cell)
        self.happened["release"] += bool(publish(editor.actor, only=[each.id for each in chosen]))
        assert self.live() == {cell: text for cell, text in expected.items() if text}

    def undo(self, editor, code):
        """A rollback gives up what is live, and nothing else unless the editor says so."""
        release, withdrawn = self.chance.choice(list(history(self.application))), self.live()
        conflicts = Rollback.to(self.application, release.version).conflicts
        taken = [each for each in conflicts if self.chance.random() < 0.3]
        restore(editor.actor, release.version, choices=Choices(frozenset(each.id for each in taken)))

        restored, draft = cells_of(opened(release).content), cells_of(self.draft())
        kept_whole = {each.subject for each in conflicts if not each.field}
        assert self.live() == restored
        for cell, text in withdrawn.items() - restored.items():
            assert draft.get(cell) != text or cell[0] in kept_whole
        self.happened["kept through a rollback"] += len(conflicts) - len(taken)
        return withdrawn | cells_in(taken), {}


@pytest.mark.parametrize("seed", range(4))
def test_no_saved_value_is_lost(other_application, seed):
    office, ever_saved = Office(other_application, seed), set()

    for _ in range(STEPS):
        office.step()
        ever_saved |= set(cells_of(office.draft()).values())

    edits = Edit.objects.filter(application=other_application)
    assert ever_saved <= {text["message"] for each in edits if each.new for text in each.new.texts.values()}
    needed = ["save", "discard", "load", "undo", "release", "conflict", "kept through a rollback"]
    assert [name for name in needed if not office.happened[name]] == []
