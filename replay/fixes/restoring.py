"""Putting the originals back after a person has edited a payload's masked text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from urllib.parse import unquote_to_bytes

from django.utils.translation import gettext

from errors.base import jsontext
from errors.base.masking import MASK, Field, form_fields, multipart_fields
from replay.fixes.restoring_json import restore_json
from replay.fixes.tree import NotApplicable, bare

_lines = re.compile(rb"[^\r\n]++").finditer


def restore_masked(edited: bytes, *, masked: bytes, original: bytes, content_type: str) -> bytes:
    """`edited` with each mask that was left in place replaced by what it hides.

    JSON is matched by path, forms by name, and other text by unchanged lines. Raises NotApplicable rather
    than guess, so that neither a mask nor someone else's secret is ever sent. To show the result, mask it
    with the original's secrets as `known`: the edit may have removed the field that gave an echo away.
    """
    if edited == masked:
        return original
    if jsontext.is_json(bare(masked)):
        return restore_json(edited, masked=masked, original=original)
    if "urlencoded" in content_type.lower():
        return _restore_fields(edited, masked, original, form_fields)
    if "multipart/" in content_type.lower():
        return _restore_fields(edited, masked, original, lambda body: multipart_fields(body, content_type))
    return _restore_fields(edited, masked, original, _line_fields)


def _line_fields(body: bytes) -> list[Field]:
    return [Field(line[0], line.start(), *line.span()) for line in _lines(body)]


def _has_mask(spelled: bytes) -> bool:
    return MASK.encode() in unquote_to_bytes(spelled)


def _restore_fields(
    edited: bytes, masked: bytes, original: bytes, fields_of: Callable[[bytes], Iterable[Field]]
) -> bytes:
    if not _has_mask(edited):
        return edited
    edited_fields, masked_fields, original_fields = (
        list(fields_of(body)) for body in (edited, masked, original)
    )
    if len(masked_fields) != len(original_fields):
        raise NotApplicable(
            gettext("the masks in this payload cannot be matched; type the real values instead")
        )
    sources = defaultdict(list)
    for shown, real in zip(masked_fields, original_fields, strict=True):
        sources[shown.name].append((masked[shown.start : shown.end], original[real.start : real.end]))
    same_names = [field.name for field in edited_fields] == [field.name for field in masked_fields]

    kept, restored, position = [], [], 0
    seen: dict[bytes, int] = defaultdict(int)
    for name, _, start, end in edited_fields:
        seen[name] += 1
        if not _has_mask(value := edited[start:end]):
            continue
        candidates = sources[name]
        if seen[name] > len(candidates) or (len(candidates) > 1 and not same_names):
            raise NotApplicable(
                gettext("a mask was added, moved or repeated; leave it where it was or replace it")
            )
        shown_value, real_value = candidates[seen[name] - 1]
        if unquote_to_bytes(value) != unquote_to_bytes(shown_value):
            raise NotApplicable(
                gettext("a value that contains a mask was changed; leave it or replace all of it")
            )
        kept.append(edited[position:start])
        restored += [kept[-1], real_value]
        position = end
    if any(map(_has_mask, [*kept, edited[position:]])):
        raise NotApplicable(gettext("a mask stands outside any value; replace it"))
    return b"".join([*restored, edited[position:]])
