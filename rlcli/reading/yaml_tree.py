"""YAML as a tree that keeps line numbers and leaves scalars as they were typed.

`007`, `no` and `5e6` stay text until whoever reads them says what they should be.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from rlcli import limits
from rlcli.errors import InputError
from rlcli.reading.cells import parse_number
from rlcli.reading.files import read_text
from rlcli.waits import waiting

# JSON writes an emoji as two escapes, which YAML would take for two broken characters.
_ESCAPED_PAIR = re.compile(r"\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})")
_FIXES = {  # by what the faulty line holds
    r"^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace its no-break space with a plain one.",
    r"\\u[dD][89a-fA-F]": "An escape from \\ud800 to \\udfff is half a character. Write it whole.",
    r'"[^"]*\\': "Put text that has a backslash in single quotes.",
    "": "Check the indents, brackets and quotes up to here, and quote text that has : * & or #.",
}


class Plain(str):
    """A scalar that was written without quotes."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    """A mapping that knows its own line, and each key's."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Plain) and value.lower() in ("", "~", "null"))


class _Loader(yaml.composer.Composer, yaml.CBaseLoader):
    """PyYAML composes. This holds it to our limits, and makes each collection a list or Mapping."""

    def __init__(self, text: str, source: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        self.source, self.anchors = source, {}
        self.sizes: dict[str, int] = {}  # the values under each finished anchor
        self.depth = self.values = self.aliased = 0

    def fail(self, at: Any, problem: str) -> InputError:
        return InputError(f"{self.source}, line {at.start_mark.line + 1}: {problem}")

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            if (size := self.sizes.get(name := str(event.anchor))) is None:
                raise self.fail(event, f"*{name} has no finished &{name} before it.")
            self.values, self.aliased = self.values + size, self.aliased + size
            if self.aliased > (most := limits.YAML_ALIASED_VALUES):
                raise self.fail(event, f"aliases expand past the limit of {most:,} values.")
            return self.collect(super().compose_node(parent, index))
        if event.tag and not event.tag.endswith(":str"):
            raise self.fail(event, f"tags such as {event.tag} are not read. Remove it.")
        if self.depth > limits.YAML_DEPTH:
            raise self.fail(event, f"nesting is past the limit of {limits.YAML_DEPTH} levels.")
        if event.anchor in self.sizes:  # YAML lets a name be used again.
            del self.anchors[event.anchor], self.sizes[event.anchor]
        before = self.values
        self.depth, self.values = self.depth + 1, before + 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if event.anchor:
            self.sizes[event.anchor] = self.values - before
        return self.collect(node)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return "plain" if kind is yaml.ScalarNode and implicit[0] else "other"

    def collect(self, node: Any) -> Any:
        """A scalar stays a node until its parent is collected, which needs the line of a key."""
        if isinstance(node, yaml.ScalarNode):
            return node
        if isinstance(node, yaml.SequenceNode):
            return list(map(_value, node.value))
        mapping, inherited = Mapping(node.start_mark.line + 1), []
        for name, child in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise self.fail(node, "a key must be plain text.")
            key, value = name.value, _value(child)
            if key == "<<":
                inherited += value if isinstance(value, list) else [value]
            elif key in mapping:
                first = mapping.lines[key]
                raise self.fail(name, f"duplicate key '{key}' (see line {first}). Keep one.")
            else:
                mapping[key], mapping.lines[key] = value, name.start_mark.line + 1
        for parent in inherited:
            if not isinstance(parent, Mapping):
                raise self.fail(node, "only mappings can be merged with <<.")
            for key in [key for key in parent if key not in mapping]:
                mapping[key], mapping.lines[key] = parent[key], parent.lines[key]
        return mapping


def _value(node: Any) -> Any:
    if not isinstance(node, yaml.ScalarNode):
        return node
    return Plain(node.value) if node.tag == "plain" else node.value


def parse_yaml(text: str, source: str) -> Any:
    """The one document in `text`, or None if there is none."""
    text = _ESCAPED_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    tree = None
    try:
        loader = _Loader(text, source)
        while loader.check_node():
            start = loader.peek_event()
            if not is_null(document := _value(loader.get_node())):
                if tree is not None:
                    raise loader.fail(start, "a second YAML document. Keep one in each file.")
                tree = document
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        line = "".join(text.splitlines()[number : number + 1])
        fix = next(fix for sign, fix in _FIXES.items() if re.search(sign, line))
        raise InputError(f"{source}, line {number + 1}: bad YAML: {error.problem}. {fix}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{source}: it has a control or broken character. Remove it.") from None
    return tree


def read_mapping(path: Path, max_bytes: int) -> Mapping:
    with waiting(f"Reading {path.name}"):
        tree = parse_yaml(read_text(path, max_bytes), str(path))
    if tree is not None and not isinstance(tree, Mapping):
        raise InputError(f"{path}: expected lines of the form 'key: value'.")
    return tree or Mapping(1)


def typed(tree: Any) -> Any:
    """`tree` with its plain scalars as nulls, booleans and numbers, and (1, 2) as a list."""
    if isinstance(tree, dict):
        return {str(key): typed(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [typed(value) for value in tree]
    if not isinstance(tree, Plain) or is_null(tree):
        return None if is_null(tree) else tree
    if tree.lower() in ("true", "false"):
        return tree.lower() == "true"
    with suppress(ValueError):
        if re.fullmatch(r"\(.*,.*\)", tree):
            return typed(parse_yaml(tree.replace("(", "[").replace(")", "]"), tree))
        if re.fullmatch(r"[+-]?(\d[\d_]*|0[xob][\da-fA-F]+)", tree):
            return int(tree, 0 if re.search("[xob]", tree) else 10)
        if re.fullmatch(r"[-+.\d][-+./\d_eE]*|[+-]?\.(?i:inf|nan)", tree):
            return parse_number(re.sub(r"\.(?=[iInN])", "", tree))
    return str(tree)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quote the text that `typed` would take for something else, such as 1/3."""
        is_plain = data.isprintable() and typed(Plain(data)) == data
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if is_plain else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def dump_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=4096)
