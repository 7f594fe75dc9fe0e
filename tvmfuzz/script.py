"""Write a program as Python that needs only TVM and NumPy. Workers run the very text that a reproducer holds."""

import textwrap
from typing import Any

import numpy as np

from tvmfuzz.operators import OPERATORS
from tvmfuzz.program import Call, Program, Tensor
from tvmfuzz.reference import Expected

IMPORTS = """\
import numpy as np
import tvm
from numpy import inf, nan
from tvm import relax
from tvm.script import relax as R
"""
# TVM 0.25 does not take plain numbers for these.
PRIM_VALUES = {"on_value", "off_value"}


def literal(data: np.ndarray) -> str:
    flat = data.ravel()
    if flat.size > 1 and (flat == flat[0]).all():
        return f'np.full({data.shape}, {flat[0].item()!r}, "{data.dtype}")'
    if data.ndim < 2:
        return f'np.array({data.tolist()!r}, "{data.dtype}")'
    return f'np.array({flat.tolist()!r}, "{data.dtype}").reshape{data.shape}'


def _wrapped(line: str) -> str:
    return textwrap.fill(line, 116, subsequent_indent=" " * 8, break_on_hyphens=False) if len(line) > 116 else line


def _declaration(program: Program, tensor: Tensor) -> str:
    if tensor.constant:
        return _wrapped(f'    {tensor.name} = relax.const({literal(tensor.data)}, "{tensor.data.dtype}")')
    shape = ", ".join("n" if length == program.symbolic else str(length) for length in tensor.data.shape)
    hint = program.hints.get(tensor.name, tensor.name)
    return f'    {tensor.name} = relax.Var({hint!r}, R.Tensor([{shape}], "{tensor.data.dtype}"))'


def _argument(name: str, value: Any) -> str:
    return f"{name}=R.prim_value({value!r})" if name in PRIM_VALUES else f"{name}={value!r}"


def expression(call: Call) -> str:
    parameters, operands, parts = OPERATORS[call.operator].parameters, list(call.operands), []
    for parameter in parameters:
        if parameter[0] == "*":
            parts.append(f"[{', '.join(operands)}]")
        elif parameter[0] == "@" and operands:
            parts.append(operands.pop(0) if parameters[0][0] == "@" else f"{parameter[1:]}={operands.pop(0)}")
    parts += [_argument(name, value) for name, value in call.arguments.items() if name != "item"]
    source = f"relax.op.{call.operator}({', '.join(parts)})"
    return f"bb.emit({source})[{call.arguments.get('item', 0)}]" if "item" in parameters else source


def definitions(program: Program) -> str:
    """Defines `inputs`, `build()` and `transform(mod)`."""
    parameters = [tensor for tensor in program.tensors if not tensor.constant]
    inputs = "".join("\n" + _wrapped(f"    {literal(tensor.data)},") for tensor in parameters)
    lines = [f"inputs = [{inputs}\n]" if inputs else "inputs = []", "", ""]
    lines += ["def build():"] + (['    n = tvm.tirx.Var("n", "int64")'] if program.symbolic else [])
    lines += [_declaration(program, tensor) for tensor in program.tensors]
    lines += [
        "    bb = relax.BlockBuilder()",
        f'    with bb.function("main", [{", ".join(tensor.name for tensor in parameters)}]):',
        "        with bb.dataflow():",
    ]
    for call in program.calls:
        hint = f", {program.hints[call.name]!r}" if call.name in program.hints else ""
        lines.append(f"            {call.name} = bb.emit({expression(call)}{hint})")
    lines += [
        f"            result = bb.emit_output(relax.Tuple([{', '.join(program.outputs)}]))",
        "        bb.emit_func_output(result)",
        "    return bb.get()",
        "",
        "",
        "def transform(mod):",
        *(f"    mod = relax.transform.{step.name}({step.arguments})(mod)" for step in program.passes),
        "    return mod",
    ]
    return "\n".join(lines) + "\n"


COMPILE = 'executable = tvm.compile(transform(build()), target="llvm")\n'
RUN = """\
machine = relax.VirtualMachine(executable, tvm.cpu())
outputs = [output.numpy() for output in machine["main"](*map(tvm.runtime.tensor, inputs))]
"""
# A result that was never written is often zero in a new process, which can be right by luck.
POISON = """\
import ctypes

getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)(-6, 0xAA)  # with glibc, new memory holds junk
"""
# The limits that the worker applies, so that the script fails on just what the fuzzer calls a hang.
GIVE_UP = """\
import faulthandler
import signal

faulthandler.register(signal.SIGPROF, chain=True)
signal.setitimer(signal.ITIMER_PROF, {:g})  # seconds of CPU time
faulthandler.dump_traceback_later({:g}, exit=True)
"""
REFUSE = """\
try:
    tvm.compile(transform(build()), target="llvm")
except Exception as error:
    print("Refused, as it should be:", error)
"""


def _check(place: int, expected: Expected) -> str:
    lines = [_wrapped(f"expected = {literal(expected.data)}")] if expected.known else []
    lines += [
        f"actual = outputs[{place}]",
        f"assert actual.shape == {expected.data.shape}, actual.shape",
        f'assert actual.dtype == "{expected.data.dtype}", actual.dtype',
    ]
    if expected.known and expected.data.dtype.kind == "f":
        limits = f"rtol={expected.rtol:g}, atol={expected.atol:g}"
        lines.append(f'np.testing.assert_allclose(actual.astype("float64"), expected.astype("float64"), {limits})')
    elif expected.known:
        lines.append("np.testing.assert_array_equal(actual, expected)")
    return "\n".join(lines) + "\n"


def reproducer(
    program: Program, *, expected: list[Expected], prelude: str = "", give_up_after: tuple[float, float] | None = None
) -> str:
    """A script that exits with a non-zero status while the fault exists. It may give up after CPU or clock seconds."""
    parts = ["# Written by TVMfuzz. Exits with a non-zero status while the fault exists.\n" + IMPORTS]
    if prelude:
        parts.append(prelude.strip() + "\n")
    parts.append(definitions(program) + "\n")
    if give_up_after:
        parts.append(GIVE_UP.format(*give_up_after))
    if expected and any(not tensor.data.size for tensor in program.tensors):
        parts.append(POISON)
    parts.append(COMPILE + RUN if program.valid else REFUSE)
    parts += [_check(place, wanted) for place, wanted in enumerate(expected)]
    return "\n".join(parts)
