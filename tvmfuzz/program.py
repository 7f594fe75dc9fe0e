"""A test program as plain data: tensors, the calls that use them, and the passes to apply."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Tensor:
    """A parameter of the program, or a constant in it."""

    name: str
    data: np.ndarray
    constant: bool = False


@dataclass(frozen=True)
class Call:
    name: str
    operator: str
    operands: tuple[str, ...]
    # Keyword arguments. `item` is ours: it picks one result of an operator that returns a tuple.
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Pass:
    name: str
    arguments: str = ""  # Python source


@dataclass(frozen=True, eq=False)
class Program:
    tensors: tuple[Tensor, ...]
    calls: tuple[Call, ...]
    outputs: tuple[str, ...]
    passes: tuple[Pass, ...] = ()
    hints: dict[str, str] = field(default_factory=dict)  # the names that TVM sees, where they differ from ours
    symbolic: int | None = None  # parameters' axes of this length are declared as a variable
    valid: bool = True  # False: broken on purpose, so that TVM ought to refuse it
    mutations: tuple[str, ...] = ()
    lower_only: bool = False  # the search stops once its operators are lowered, and makes no machine code

    @property
    def operators(self) -> list[str]:
        return list(dict.fromkeys(call.operator for call in self.calls))

    @property
    def is_one_plain_call(self) -> bool:
        """Whether it is a single call that is run with no passes."""
        return len(self.calls) == 1 and not self.passes and not self.lower_only

    def pruned(self) -> "Program":
        """Drop whatever no output depends on."""
        needed = set(self.outputs)
        for call in reversed(self.calls):
            if call.name in needed:
                needed.update(call.operands)
        return replace(
            self,
            tensors=tuple(tensor for tensor in self.tensors if tensor.name in needed),
            calls=tuple(call for call in self.calls if call.name in needed),
            hints={name: hint for name, hint in self.hints.items() if name in needed},
        )
