"""What a file proposes: how it differs from the state that it was exported from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from errors.base.access.models import Application
from errors.base.core.text import composed
from errors.registry.content import SETTINGS, Content, Part, PublishedCode
from errors.registry.diffs import flattened
from errors.registry.drafts import edited
from errors.registry.files.encodings import is_damaged_copy, may_be_damaged
from errors.registry.files.upload import Source, Upload
from errors.registry.merging import Proposal, propose, with_value


@dataclass(frozen=True)
class Comparison:
    application: Application
    draft: Content
    source: Source
    upload: Upload
    # What the file's bases name, as far as this application knows them.
    exports: dict[str, Content]

    def export_of(self, subject: str) -> Content | None:
        """A row that was added to a sheet has no base of its own, and takes the first one's."""
        first = next(iter(self.upload.bases.values()), "")
        return self.exports.get(self.upload.bases.get(subject, first))

    def proposals(self) -> list[Proposal]:
        now = self.draft.parts()
        found: list[Proposal] = []
        behind = []
        for subject, known, wanted in self._sides():
            base = now.get(subject) if self.source.replace else known
            proposed = propose(subject, base=base, current=now.get(subject), wanted=wanted)
            found += (self._checked(each, known) for each in proposed)
            if now.get(subject) not in (base, wanted):
                behind.append(subject)
        if behind:
            kept = _("Newer than the file: %(names)s. What the file did not edit there stays as it is now.")
            self.upload.note(kept % {"names": ", ".join(behind)})
        return sorted(found, key=lambda each: each.subject)

    def _sides(self) -> Iterator[tuple[str, Part | None, Part | None]]:
        """Each subject, with what the file's author had before them and what the file wants."""
        upload, afresh, used = self.upload, self.source.replace, set()
        for code, values in upload.codes.items():
            known = (self.export_of(code) or self.draft).codes.get(code)
            entry = edited(known if known and not afresh else PublishedCode(), values, self.application)
            used.add(entry.ui_component)
            yield code, known, self._repaired(code, entry, known)
        for code in self.draft.codes.keys() - upload.codes.keys() if afresh else ():
            yield code, self.draft.codes[code], None
        had = (self.export_of(SETTINGS) or self.draft).without_codes()
        if upload.settings is not None:
            yield SETTINGS, had, (Content() if afresh else had).patched(upload.settings)
        elif upload.is_directory:
            yield SETTINGS, had, self._for_directory(had, used)

    def _for_directory(self, settings: Content, components: set[str]) -> Content:
        """Phones are already being sent these components."""
        if new := sorted(components.difference(settings.ui_components)):
            self.upload.note(_("These become known UI components: %(names)s.") % {"names": ", ".join(new)})
        if not self.source.replace and self.draft.codes.keys() & self.upload.codes.keys():
            self.upload.note(
                _(
                    "Existing codes keep their other languages and replay settings. "
                    "If yours mean something else, replace the draft."
                )
            )
        return settings.patched({"ui_components": [*settings.ui_components, *new]})

    def _repaired(self, code: str, entry: Part, known: Part | None) -> Part:
        """Puts back each text that only its encoding has changed."""
        texts = flattened(known)
        for name, cell in flattened(entry).items():
            text = texts.get(name)
            if not isinstance(text, str) or cell == text:
                continue
            if composed(cell) == composed(text):
                entry = with_value(entry, name, text)
            elif is_damaged_copy(cell, text, self.source.encoding):
                entry = with_value(entry, name, text)
                note = _(
                    "%(code)s: the file's encoding has lost characters of a text, which stays as it was."
                )
                self.upload.note(note % {"code": code})
        return entry

    def _checked(self, proposal: Proposal, known: Part | None) -> Proposal:
        """Only a person can repair a text that was both edited and damaged."""
        cell, text = proposal.after, flattened(known).get(proposal.field)
        if isinstance(text, str) and cell and may_be_damaged(cell, text, self.source.encoding):
            note = _("%(code)s: an edited text has “?” where the file's encoding may have lost a character.")
            self.upload.note(note % {"code": proposal.subject})
            return replace(proposal, conflict=True)
        return proposal
