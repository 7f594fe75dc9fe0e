"""Read TVM's unit tests, without running them, into a graph of which operators and passes feed which."""

import ast
import gc
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tvmfuzz import FuzzError
from tvmfuzz.draw import KNOWN_DTYPES
from tvmfuzz.operators import OPERATORS
from tvmfuzz.passes import PASSES, TAKE_SEEN_ARGUMENTS
from tvmfuzz.program import Pass

SEEDS = Path(__file__).parent / "seeds"
MAX_FILE_BYTES = 5_000_000
OPERATOR_PREFIXES = ("tvm.relax.op.", "relax.op.", "rx.op.", "R.", "op.", "topi.")
WRAPPERS = {"emit", "emit_output", "normalize"}


@dataclass(eq=False)
class SeenTensor:
    shape: tuple[int, ...]
    dtype: str
    constant: bool = False


@dataclass(eq=False)
class SeenCall:
    operator: str
    operands: list["SeenCall | SeenTensor | None"]  # None: an expression that we cannot follow
    arguments: dict[str, Any]
    passes: list[Pass]  # those that its test applies
    users: list["SeenCall"] = field(default_factory=list)


@dataclass
class Graph:
    calls: dict[str, list[SeenCall]] = field(default_factory=lambda: defaultdict(list))  # by operator
    subjects: dict[str, list[SeenCall]] = field(default_factory=lambda: defaultdict(list))  # by the pass they meet
    # Operator to operator, operator to pass, and pass to pass, with how often each was seen.
    feeds: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    pass_arguments: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: int = 0
    unreadable: list[Path] = field(default_factory=list)

    @property
    def edges(self) -> int:
        return sum(map(len, self.feeds.values()))


def read_tests(folder: Path) -> Graph:
    if not folder.is_dir():
        raise FuzzError(f"{folder} is not a folder. Give --tests a folder of TVM's tests, such as tests/python/relax.")
    graph = Graph()
    gc.disable()  # it would scan the growing syntax trees again and again, for half of the time taken
    try:
        for path in sorted(folder.rglob("*.py")):
            _read_file(graph, path)
    finally:
        gc.enable()
    if not graph.calls:
        raise FuzzError(f"No test in {folder} calls a Relax operator. Give --tests TVM's tests/python/relax.")
    return graph


def _read_file(graph: Graph, path: Path) -> None:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(path)
        with warnings.catch_warnings(action="ignore"):
            _read_module(graph, ast.parse(path.read_bytes()))
        graph.files += 1
    except (OSError, SyntaxError, ValueError, RecursionError):
        graph.unreadable.append(path)


def _read_module(graph: Graph, module: ast.Module) -> None:
    # Many files apply their pass in one helper, which every test calls.
    helpers: dict[str, list[Pass]] = {}
    for statement in module.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            reader = _TestReader(graph, helpers)
            reader.visit(statement)
            reader.link_passes()
            helpers[statement.name] = reader.passes


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def _called(node: ast.expr) -> str:
    return _dotted(node.func if isinstance(node, ast.Call) else node)


_NO_LITERAL = object()


def _literal(node: ast.expr) -> Any:
    if (
        isinstance(node, ast.Call)
        and _dotted(node.func).endswith((".shape", ".ShapeExpr", ".prim_value"))
        and node.args
    ):
        node = node.args[0]
    try:
        value = ast.literal_eval(node)
    except (TypeError, ValueError):
        return _NO_LITERAL
    if isinstance(value, set | bytes | complex):
        return _NO_LITERAL
    return list(value) if isinstance(value, tuple) else value


class _TestReader(ast.NodeVisitor):
    """Follows values through the assignments of one test. A visit returns what the expression stands for."""

    def __init__(self, graph: Graph, helpers: dict[str, list[Pass]]) -> None:
        self.graph = graph
        self.helpers = helpers
        self.variables: dict[str, Any] = {}
        self.calls: list[SeenCall] = []
        self.passes: list[Pass] = []

    def link_passes(self) -> None:
        for earlier, later in zip(self.passes, self.passes[1:], strict=False):
            if earlier.name != later.name:
                self.graph.feeds[earlier.name][later.name] += 1
        for name in dict.fromkeys(step.name for step in self.passes):
            self.graph.subjects[name] += self.calls
            for call in self.calls:
                self.graph.feeds[call.operator][name] += 1

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        # Low-level kernels are much of the text, and hold no Relax.
        if not any(_called(decorator).endswith("prim_func") for decorator in node.decorator_list):
            self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        """Spares `NodeVisitor` its slow search for older kinds of visitor."""

    def visit_With(self, node: ast.With) -> None:
        # What a test expects to fail is no example to follow.
        if not any(_called(item.context_expr).endswith("raises") for item in node.items):
            self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> None:
        self.variables[node.arg] = node.annotation and self.visit(node.annotation)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.variables[_dotted(node.targets[0])] = self.visit(node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.variables[_dotted(node.target)] = (node.value and self.visit(node.value)) or self.visit(node.annotation)

    def visit_Name(self, node: ast.Name) -> Any:
        return self.variables.get(node.id)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        return self.visit(node.value)

    def visit_List(self, node: ast.List | ast.Tuple) -> Any:
        return [self.visit(element) for element in node.elts]

    visit_Tuple = visit_List

    def visit_Call(self, node: ast.Call) -> Any:
        function, positional = _dotted(node.func), node.args
        last = function.rpartition(".")[2]
        if last in ("emit_te", "call_te") and positional:
            function, positional = _dotted(positional[0]), positional[1:]
        for prefix in OPERATOR_PREFIXES:
            if function.startswith(prefix) and function.removeprefix(prefix) in OPERATORS:
                return self._operator(function.removeprefix(prefix), positional, node.keywords)
        if last in ("Tensor", "TensorType", "TensorStructInfo", "const"):
            return self._tensor(node, constant=last == "const")
        values = [self.visit(argument) for argument in (*positional, *(keyword.value for keyword in node.keywords))]
        self.visit(node.func)
        if last in PASSES:
            self._pass(last, node)
        self.passes += [step for step in self.helpers.get(function, ()) if step not in self.passes]
        if values and last in WRAPPERS:
            return values[0]
        return values[-1] if values and last == "Var" else None

    def _tensor(self, node: ast.Call, *, constant: bool) -> SeenTensor | None:
        values = [_literal(argument) for argument in (*node.args, *(keyword.value for keyword in node.keywords))]
        dtype = next((value for value in values if value in KNOWN_DTYPES), "float32")
        if constant:
            return SeenTensor((), dtype, constant=True) if values and isinstance(values[0], int | float) else None
        shape = next((value for value in values if isinstance(value, list)), None)
        if shape is None or not all(isinstance(length, int | str) for length in shape):
            return None
        # A symbolic length becomes a number that follows from its name, so that equal names stay equal.
        return SeenTensor(tuple(n if isinstance(n, int) else 2 + sum(n.encode()) % 4 for n in shape), dtype)

    def _operator(self, name: str, positional: list[ast.expr], keywords: list[ast.keyword]) -> SeenCall:
        parameters = OPERATORS[name].parameters
        given = dict(zip((parameter.lstrip("@*") for parameter in parameters), positional, strict=False))
        given |= {keyword.arg: keyword.value for keyword in keywords if keyword.arg}
        call = SeenCall(name, [], {}, self.passes)
        for parameter in parameters:
            expression = given.get(parameter.lstrip("@*"))
            if expression is None:
                continue
            if parameter[0] in "@*":
                value = self.visit(expression)
                for operand in value if isinstance(value, list) else [value]:
                    call.operands.append(operand if isinstance(operand, SeenCall | SeenTensor) else None)
            elif (value := _literal(expression)) not in (_NO_LITERAL, None, "void", ""):
                call.arguments[parameter] = value
        for operand in call.operands:
            if isinstance(operand, SeenCall):
                operand.users.append(call)
                self.graph.feeds[operand.operator][name] += 1
        self.graph.calls[name].append(call)
        self.calls.append(call)
        return call

    def _pass(self, name: str, node: ast.Call) -> None:
        values = [(None, argument) for argument in node.args] + [(word.arg, word.value) for word in node.keywords]
        source = PASSES[name][0]
        # Only literals are kept, so no code of a test is ever run.
        if values and name in TAKE_SEEN_ARGUMENTS and all(_literal(value) is not _NO_LITERAL for _, value in values):
            source = ", ".join((f"{word}=" if word else "") + repr(_literal(value)) for word, value in values)
            if source not in self.graph.pass_arguments[name]:
                self.graph.pass_arguments[name].append(source)
        if all(step.name != name for step in self.passes):
            self.passes.append(Pass(name, source))
