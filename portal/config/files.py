"""The document as YAML."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import yaml

from errors.base.core.problems import Invalid
from portal.config.references import REFERENCE
from portal.config.section import Values

MAX_FILE_MB = 2
# Aliases can make a small file stand for a huge document.
MAX_VALUES = 200_000
_PLAIN_LINES = re.compile(r"(?:[ -~]+\n)+[ -~]*")


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """Refuses a repeated name, such as a merge leaves. PyYAML would silently keep the last."""
        seen = set()
        for name, _value in node.value:
            if isinstance(name, yaml.ScalarNode):
                if name.value in seen:
                    raise Invalid(f"Line {name.start_mark.line + 1}: “{name.value}” is given twice.")
                seen.add(name.value)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A certificate keeps its lines. Other line breaks are escaped, since not all survive as they are."""
        if not value.isprintable():
            style = "|" if _PLAIN_LINES.fullmatch(value) else '"'
        return super().represent_scalar(tag, value, style)


def to_yaml(config: Values) -> str:
    """A blank line parts the sections."""
    sections = json.loads(json.dumps(config))
    return "\n".join(
        yaml.dump({name: content}, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1000)
        for name, content in sections.items()
    )


def from_yaml(file: IO[bytes]) -> Any:
    """Only what JSON can hold, so that it means the same here and through the API. Raises Invalid."""
    data = file.read(MAX_FILE_MB * 1024**2 + 1)
    if len(data) > MAX_FILE_MB * 1024**2:
        raise Invalid(f"The file is larger than {MAX_FILE_MB} MB.")
    try:
        config = yaml.load(data, _Loader)
        if any(islice((True for _value in _values(config)), MAX_VALUES, None)):
            raise Invalid(f"The file holds more than {MAX_VALUES} values.")
        return json.loads(json.dumps(config, default=str, allow_nan=False, ensure_ascii=False).encode())
    except yaml.MarkedYAMLError as error:
        # Its own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Invalid(f"Line {line}: The file is not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise Invalid("The file is nested too deep.") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise Invalid(f"The file is not valid YAML: {str(error).splitlines()[0]}") from None


def variables_in(config: Any) -> set[str]:
    references = (REFERENCE.fullmatch(value) for value in _values(config) if isinstance(value, str))
    return {reference[1] for reference in references if reference}


def _values(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
