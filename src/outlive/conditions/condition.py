"""Conditions: Python expressions over plain data, safe to take from a file or from a model."""

import ast
import warnings
from collections.abc import Mapping

from outlive.conditions.checker import OneOf, sample_of
from outlive.conditions.compiler import Compiler
from outlive.conditions.errors import ConditionError
from outlive.conditions.operations import Run

__all__ = ["Condition", "ConditionError", "OneOf"]

MAX_LENGTH = 2_000
MAX_DEPTH = 40

_TOO_DEEP = f"The condition is nested more than {MAX_DEPTH} levels deep."


class Condition:
    """An expression such as `vitals.hp < 5 and any(e.distance <= 3 for e in entities)`, compiled once.

    It has comparisons, `in`, `is None`, `and`, `or`, `not`, `x if test else y`, arithmetic, subscripts,
    slices, lists, comprehensions, and `abs`, `all`, `any`, `len`, `max`, `min` and `sum`. `a.b` means
    `a['b']`, so a condition reaches only the data that it is given, and can change none of it.
    `names` are the facts that it reads. `ends` are the last name or key of each path that it follows, and None
    for a key that it works out.
    """

    def __init__(self, text: str) -> None:
        compiler = Compiler()
        self._tree = _parse(text)
        self._evaluate = compiler.term(self._tree, {})
        self.text = text
        self.names, self.ends = frozenset(compiler.names), frozenset(compiler.ends)

    def holds(self, facts: Mapping[str, object]) -> bool:
        """Whether it is true of these facts: mappings, lists, tuples and scalars."""
        try:
            return bool(self._evaluate(Run(facts)))
        except RecursionError:
            raise ConditionError("The values are nested too deeply to compare.") from None

    def check(self, sample: Mapping[str, object]) -> None:
        """Raise `ConditionError` if any part of it names what facts like these do not have."""
        sample_of(self._tree, sample)

    def __repr__(self) -> str:
        return f"Condition({self.text!r})"

    def __reduce__(self) -> tuple[type["Condition"], tuple[str]]:
        return Condition, (self.text,)  # closures cannot be pickled


def _parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ConditionError(f"The condition is longer than {MAX_LENGTH:,} characters.")
    if not text.strip():
        raise ConditionError("The condition is empty.")
    try:
        with warnings.catch_warnings(action="ignore"):
            # A YAML block breaks lines where Python would not let it.
            tree = ast.parse(text.strip().replace("\n", " \\\n"), mode="eval").body
    except SyntaxError as error:
        column = f" at column {error.offset}" if error.offset else ""
        raise ConditionError(f"The condition is not a Python expression: {error.msg}{column}.") from None
    except ValueError:
        raise ConditionError("The condition holds a character that is not text.") from None
    except (MemoryError, RecursionError):
        raise ConditionError(_TOO_DEEP) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if any(isinstance(node, ast.expr) for node in level):
        raise ConditionError(_TOO_DEEP)
    return tree
