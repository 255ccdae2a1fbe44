"""Telling what a legacy encoding did to a text from what a translator did."""

import unicodedata

ENCODINGS = {"utf-8": "utf-8-sig", "windows-1251": "cp1251", "windows-1252": "cp1252", "utf-16": "utf-16"}
_LEGACY = ("cp1251", "cp1252")


def is_damaged_copy(cell: str, known: str, encoding: str) -> bool:
    """Whether `cell` is `known` but for characters that a legacy encoding cannot hold.

    A file in Unicode may have passed through one as well.
    """
    declared = ENCODINGS[encoding]
    # Windows writes two question marks for an emoji, and other programs one.
    doubled = "".join(each * (1 + (each > "\uffff")) for each in known)
    return any(
        len(cell) == len(original)
        and all(
            _stands_in(now, was, best_fit=codec == declared) if _is_lost(was, codec) else now == was
            for was, now in zip(original, cell, strict=True)
        )
        for codec in ([declared] if declared in _LEGACY else _LEGACY)
        for original in (known, doubled)
    )


def may_be_damaged(cell: str, known: str, encoding: str) -> bool:
    """For a cell that was edited: it has gained a question mark, and `known` does not fit the encoding."""
    codec = ENCODINGS[encoding]
    return cell.count("?") > known.count("?") and any(_is_lost(each, codec) for each in known)


def _is_lost(character: str, codec: str) -> bool:
    return not character.encode(codec, "ignore")


def _stands_in(now: str, was: str, *, best_fit: bool) -> bool:
    """Windows puts a look-alike where it has one: e for é, a hyphen for a minus sign."""
    looks_alike = now == unicodedata.normalize("NFKD", was)[0] or now in "-'\" "
    return now == "?" or (best_fit and looks_alike)
