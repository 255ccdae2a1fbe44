"""Fixing a payload before it is sent, without re-spelling the rest or exposing its secrets."""

from replay.fixes.diffs import DiffLine, diff_lines
from replay.fixes.fix import Fix, Loss, parse_fix
from replay.fixes.restoring import restore_masked
from replay.fixes.steps import InvalidFix, mask_fix
from replay.fixes.tree import NotApplicable

__all__ = [
    "DiffLine",
    "Fix",
    "InvalidFix",
    "Loss",
    "NotApplicable",
    "diff_lines",
    "mask_fix",
    "parse_fix",
    "restore_masked",
]
