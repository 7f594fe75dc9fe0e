from dataclasses import replace

import numpy as np
import pytest

from tvmfuzz.draw import Invalid
from tvmfuzz.messages import signature
from tvmfuzz.operators import OPERATORS
from tvmfuzz.oracles import failure, judge
from tvmfuzz.program import Pass
from tvmfuzz.reference import expectations
from tvmfuzz.worker import Outcome


class Answers:
    """A worker with set answers, by mode."""

    def __init__(self, quick, unoptimised=None, version="new"):
        self.answers, self.version = {"quick": quick, "unoptimised": unoptimised}, version

    def run(self, program, mode="quick", fresh=False):
        answer = self.answers[mode]
        return answer if isinstance(answer, Outcome) else Outcome("ok", "run", runs=[[answer]])


@pytest.mark.parametrize(
    ("stage", "error", "message", "valid", "kind"),
    [
        ("build", "ValueError", "The axis 7 is out of range", True, "rejected"),
        ("build", "InternalError", "Check failed: (p != nullptr) is false: ", True, "internal-error"),
        ("build", "IndexError", "list index out of range", True, "internal-error"),
        ("compile", "ValueError", "The axis 7 is out of range", True, "internal-error"),
        ("compile", "InternalError", "Check failed: (n > 0) is false: ", False, "rejected"),
        ("compile", "InternalError", "Check failed: layer_norm: only support float32", True, "unsupported"),
        ("run", "InternalError", "Unsupported input dtype: uint16", True, "unsupported"),
        (
            "compile",
            "InternalError",
            'Bad ir.Op(name="relax.add", support_level=10) is not valid',
            True,
            "internal-error",
        ),
    ],
)
def test_errors_are_told_apart(stage, error, message, valid, kind):
    assert failure(Outcome("error", stage, error, message), valid=valid).kind == kind


def test_an_invalid_program_may_be_refused_but_may_not_crash():
    assert failure(Outcome("crash", "build", message="SIGFPE"), valid=False).is_fault


def test_a_signature_ignores_numbers_and_types_but_not_the_place():
    def at(file, message):
        return signature("InternalError", message, f'  File "/x/topi/op.py", line 3, in f\n  File "{file}", line 9')

    assert at("a.py", "Index 5 out of 4 for int8") == at("a.py", "Index -2 out of 17 for T.float16")
    assert at("a.py", "Divide by zero") != at("b.py", "Divide by zero")


def test_a_signature_has_every_sentence_but_no_quoted_code():
    def of(*lines):
        return signature("InternalError", "\n".join(["LLVM module verification failed with these errors: ", *lines]))

    sizes, types = "Both operands must have one size!", "Both operands must have one type!"
    assert of(sizes, "  %3 = icmp eq i8 %1, i1 %2") == of(sizes, "  %9 = icmp ne i8 %x, i1 %y", sizes) != of(types)
    assert of("R.add(lv, x0) of R.Tensor((2, n)) is odd") == of("R.nn.relu(lv1) of R.Tensor(()) is odd")
    assert of("in:", "@I.ir_module", "class One:") == of("in:", "@I.ir_module", "class Other:")


def test_a_signature_ignores_how_a_program_s_values_and_lengths_are_written():
    def of(operand, length, kind="arith.Split(of=(n, 2))"):
        return signature("ValueError", f"The operand {operand} is short, for {length} does not divide the {kind}")

    constant = 'metadata["ir.Constant"][0]\n# Metadata omitted. Use show_meta=True in script() method to show it.'
    assert of("lv", "n") == of(constant, "(n - T.int64(2)) * T.int64(3)") == of("x1", "n + 2", "sym.Split(of=(n")
    assert of("lv", "n") != of("lv", "n", "arith.Sum(of=(n, 2))")


@pytest.mark.parametrize(("dtype", "kind"), [("float16", "passed"), ("float32", "wrong-result")])
def test_the_tolerance_fits_the_type(chain, dtype, kind):
    x = np.array([1, 2], dtype)
    assert judge(chain(x, "exp"), Answers((np.exp(x) * 1.01).astype(dtype))).kind == kind


def test_large_integers_are_compared_exactly(chain):
    x = np.array([2**62], "int64")
    assert judge(chain(x, "abs"), Answers(x + 1)).kind == "wrong-result"


@pytest.mark.parametrize(
    ("result", "symptom"), [(np.ones(2, "float64"), "type"), (np.ones((2, 1), "float32"), "shape")]
)
def test_shape_and_type_must_be_right(chain, result, symptom):
    assert judge(chain([1, 1], "abs"), Answers(result)).symptom == symptom


def test_a_difference_that_rounding_explains_is_no_finding(chain):
    one = np.array([1], "float32")
    assert judge(chain([4], "sqrt", "floor"), Answers(one)).kind == "unstable"
    assert judge(chain([6], "sqrt", "floor"), Answers(one)).kind == "wrong-result"


def test_mixed_precision_gets_the_tolerance_of_float16(chain):
    assert expectations(chain([1], "exp", passes=(Pass("ToMixedPrecision"),)))[0].rtol == 3e-2


def test_without_a_model_builds_and_versions_are_compared(chain):
    program = chain(np.eye(2, dtype="float32")[None, None], ("image.resize2d", {"size": [2, 2]}))
    ones = np.ones((1, 1, 2, 2), "float32")
    assert judge(program, Answers(ones, ones), [Answers(ones)]).kind == "passed"
    assert judge(program, Answers(ones, 2 * ones)).oracle == "optimisation"
    verdict = judge(program, Answers(ones, ones), [Answers(2 * ones, version="old")])
    assert (verdict.oracle, verdict.message) == (
        "versions",
        "Wrong values: 1.0 where TVM old gives 2.0 (4 of 4 elements)",
    )


def test_an_image_of_one_colour_keeps_it_when_resized(chain):
    program = chain(np.full((1, 1, 2, 2), 3, "float32"), ("image.resize2d", {"size": [2, 2]}))
    verdict = judge(program, Answers(np.ones((1, 1, 2, 2), "float32")))
    assert (verdict.kind, verdict.oracle) == ("wrong-result", "numpy")


def test_refusing_what_an_older_version_ran_is_a_regression(chain):
    program, refusal = chain([1], "abs"), Outcome("error", "build", "TypeError", "abs needs two elements")
    assert judge(program, Answers(refusal), [Answers(np.ones(1, "float32"))]).kind == "regression"
    assert judge(program, Answers(refusal), [Answers(refusal)]).kind == "rejected"
    assert judge(replace(program, valid=False), Answers(refusal), [Answers(np.ones(1))]).kind == "rejected"


@pytest.mark.parametrize(
    ("operator", "dtype", "operands", "arguments"),
    [
        ("add", "int8", [[100], [100]], {}),
        ("divide", "int32", [[1], [0]], {}),
        ("divide", "int32", [[-(2**31)], [-1]], {}),
        ("floor_mod", "int32", [[-(2**31)], [-1]], {}),
        ("floor_divide", "float64", [[0.875], [0.001]], {}),
        ("floor_mod", "float64", [[1], [0.001]], {}),
        ("dequantize", "int64", [[1], 1, 0], {}),
        ("left_shift", "int32", [[1], [40]], {}),
        ("astype", "float32", [[300]], {"dtype": "uint8"}),
        ("astype", "float32", [[1]], {"dtype": "float"}),
        ("max", "float32", [[np.nan, 1]], {}),
        ("argsort", "int32", [[1, 1]], {}),
        ("take", "int64", [[1, 2], [2]], {}),
        ("scatter_elements", "int64", [[1, 2], [0, 0], [3, 4]], {}),
    ],
)
def test_undefined_behaviour_never_enters_a_program(operator, dtype, operands, arguments):
    with pytest.raises(Invalid):
        OPERATORS[operator].apply([np.array(values, dtype) for values in operands], arguments)
