"""Bugs that were really raised, with varying data, call paths and releases."""

from collections import defaultdict

import pytest

from tests.errors.logs.corpus.raising import raised_logs
from tests.support.logs import add_logs, record


def sort_out(application, raised):
    """The number of bugs, those with several groups, and the bugs that share one."""
    groups_of, bugs_in = defaultdict(set), defaultdict(set)
    bugs = [each.pop("bug") for each in raised]
    for bug, log in zip(bugs, add_logs(application, [record(**each) for each in raised]), strict=True):
        groups_of[bug].add(log.group_id)
        bugs_in[log.group_id].add(bug)
    split = sorted(bug for bug, groups in groups_of.items() if len(groups) > 1)
    return len(groups_of), split, sorted(sorted(bugs) for bugs in bugs_in.values() if len(bugs) > 1)


def test_fifty_bugs_get_one_group_each(application, tmp_path):
    raised = raised_logs("shop", tmp_path, seed=1)

    assert len(raised) == 50 * 6 * 2
    assert sort_out(application, raised) == (50, [], [])


@pytest.mark.slow
def test_another_program_shows_what_a_trace_cannot_tell(application, tmp_path):
    bugs, split, shared = sort_out(application, raised_logs("clinic", tmp_path, seed=1))

    # Node names the subclass. Python names no class, and Java no parameters.
    assert (bugs, split) == (38, ["node: inherited method"])
    assert shared == [
        ["java: discount by age", "java: discount by code"],
        ["python: push's placeholder", "python: text's placeholder"],
    ]
