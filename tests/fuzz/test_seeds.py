import pytest

from tests.fuzz.targets import SEEDS


@pytest.mark.parametrize("target", SEEDS, ids=lambda target: target.__name__)
def test_a_parser_refuses_or_reads_its_seeds_cut_at_any_byte(target):
    """The targets hold the assertions. This also keeps them in step with the code between fuzzing runs."""
    for seed in SEEDS[target]:
        for end in range(len(seed) + 1):
            target(seed[:end])
