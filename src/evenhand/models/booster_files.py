"""Checks a booster's file before its library reads it.

LightGBM and XGBoost trust their files. On a damaged one they end the process, or never return.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from evenhand.core.errors import BadFileError, InputError

# In UBJSON a bracket opens a list or an object, and no model nests them a tenth as deep.
_DEEP = re.compile(rb"(?:\[|\{[LlIiU]\x00*[\x00-\x20]\w*){200}")


def lightgbm_text(path: Path) -> str:
    """The model's text, in a form in which LightGBM reports what else is wrong with it."""
    text = path.read_text(encoding="utf-8")  # This also removes Windows line ends.
    if "\nend of parameters" not in text:
        raise BadFileError(f"{path} is cut short; save the LightGBM model again")
    head, *trees = re.split(r"(?m)^(?=Tree=)", text.partition("end of trees")[0])
    try:
        header = _fields(head)
        sizes = [len(tree.encode()) for tree in trees]
        if "tree_sizes" in header and _whole_numbers(header["tree_sizes"]) != sizes:
            raise ValueError("its trees do not have the lengths that it records")
        for tree in map(_fields, trees):
            _check_lightgbm_tree(tree, int(header["max_feature_idx"]) + 1)
    except (KeyError, ValueError) as error:
        raise _damaged(path, "LightGBM", error) from error
    # Given the lengths, LightGBM reads the trees in threads, where an error ends the process.
    return re.sub(r"(?m)^tree_sizes=.*\n", "", text, count=1)


def xgboost_bytes(path: Path) -> bytearray:
    content = path.read_bytes()
    try:
        if re.match(rb'\s*\{\s*"', content):
            json.loads(content, object_hook=_check_xgboost_tree)
        elif _DEEP.search(content):
            raise RecursionError
    except RecursionError:
        raise _damaged(path, "XGBoost", "it is nested too deeply") from None
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path, "XGBoost", error) from error
    return bytearray(content)


def _damaged(path: Path, library: str, cause: object) -> InputError:
    cause = f"it lacks {cause}" if isinstance(cause, KeyError) else cause
    return BadFileError(f"{path} is damaged: {cause}; save the {library} model again")


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def _whole_numbers(text: str) -> list[int]:
    return [int(word) for word in text.split()]


def _check_lightgbm_tree(tree: dict[str, str], inputs: int) -> None:
    leaves = int(tree["num_leaves"])
    if leaves > 1:
        # A negative child is a leaf.
        children = _whole_numbers(f"{tree['left_child']} {tree['right_child']}")
        _check_children(children, range(-leaves, leaves - 1))
        if not set(_whole_numbers(tree["split_feature"])) <= set(range(inputs)):
            raise ValueError("a tree splits on an input that the model does not have")


def _check_xgboost_tree(node: dict[str, list[int]]) -> None:
    if "left_children" in node:
        # A leaf has -1 as its left child. With several targets, its right one is no node.
        pairs = zip(node["left_children"], node["right_children"], strict=True)
        children = [child for pair in pairs if pair[0] != -1 for child in pair]
        _check_children(children, range(len(node["left_children"])))


def _check_children(children: Sequence[int], nodes: range) -> None:
    """No walk from the root, 0, can go in a circle if no node has two parents and the root none."""
    if 0 in children or len(set(children)) < len(children) or any(c not in nodes for c in children):
        raise ValueError("the branches of a tree lead in a circle, or to no node")
