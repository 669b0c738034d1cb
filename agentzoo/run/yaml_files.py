"""Reads YAML 1.2 as plain data, within limits."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from agentzoo.errors import UsageError

MOST_BYTES, MOST_VALUES, MOST_DEPTH = 64 * 1024, 100_000, 20


def read_yaml(path: Path) -> Any:
    try:
        with path.expanduser().open("rb") as file:
            contents = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    return parse_yaml(contents, str(path))


def parse_yaml(contents: bytes, origin: str) -> Any:
    if len(contents) > MOST_BYTES:
        raise UsageError(f"{origin} is larger than the limit of {MOST_BYTES // 1024} KiB.")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MOST_DEPTH
    try:
        root = yaml.compose(io.BytesIO(contents))
        if root is None:
            return None
        if _expanded_size(root, {}) > MOST_VALUES:
            raise UsageError(f"{origin}: its aliases expand to more than {MOST_VALUES:,} values.")
        return yaml.constructor.construct_document(root)
    except (MaxDepthExceededError, RecursionError):
        raise UsageError(
            f"{origin} is nested too deeply (over {MOST_DEPTH} levels), or refers to itself."
        ) from None
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise UsageError(f"{origin}{line}: {str(error.problem)[:200]}.{hint}") from None
    except UsageError:
        raise
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        raise UsageError(f"{origin} is not valid YAML: {str(error).splitlines()[0]}") from None


def _expanded_size(node: Any, sizes: dict[int, int]) -> int:
    if isinstance(node, ScalarNode):
        return 1
    if id(node) not in sizes:
        children = (
            [c for pair in node.value for c in pair]
            if isinstance(node, MappingNode)
            else node.value
        )
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]
