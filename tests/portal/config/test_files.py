import io
import random

import pytest

from errors.base.core.problems import Invalid
from portal.config.files import from_yaml, to_yaml

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"channels: []\nchannels: []", "Line 2: “channels” is given twice"),
        (b"a: 1\nb: [planted\nc: 3", "Line 3: The file is not valid YAML"),
        (b"a: !!python/object:os.system planted", "not valid YAML"),
        (b"a: \xff", "not valid YAML"),
        (b"a: .nan", "not valid YAML"),
        (b"a: &a [*a]", "nested too deep"),
        (ALIASES.encode(), "more than 200000 values"),
        (b" " * 3_000_000, "larger than 2 MB"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause_and_without_its_text(text, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        from_yaml(io.BytesIO(text))

    assert "planted" not in str(refusal.value)


def test_any_text_comes_back_as_it_was_written():
    chance = random.Random(3)
    pieces = [*"\n\r\t \x85\u2028\ufeff'\"#:-*&\\я😀", "no", "010", "1e3", "2027-01-04", "null", "<<", "="]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randrange(5)))
        config = {"a": [{"name": text}], "b": {"claims": {text: text}}}
        assert from_yaml(io.BytesIO(to_yaml(config).encode())) == config
