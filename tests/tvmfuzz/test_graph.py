import pytest

from tvmfuzz import FuzzError
from tvmfuzz.generator import Generator
from tvmfuzz.graph import read_tests
from tvmfuzz.program import Pass

TESTS = """
raise SystemExit("a test file was run")

def verify(mod):
    mod = relax.transform.FuseOps(fuse_opt_level=3)(relax.transform.LegalizeOps()(mod))
    return relax.transform.FuseTIR()(mod)

def test_script():
    @I.ir_module
    class Before:
        @R.function
        def main(x: R.Tensor((2, 300), "float16"), w: R.Tensor((300, "n"), dtype="float16")):
            product: R.Tensor((2, "n")) = R.matmul(x, w)
            return R.sum(R.nn.relu(product), [1], keepdims=True)
    verify(Before)

def test_builder():
    x = relax.Var("x", R.Tensor((4,), "int8"))
    doubled = bb.emit(relax.op.concat((x, x), axis=0))
    bb.emit_te(topi.add, doubled, relax.const(1, "int8"))
    with pytest.raises(ValueError):
        bb.normalize(relax.op.flip(x, axis=7))
    relax.transform.ConvertLayout(open("layouts").read())
"""


@pytest.fixture
def mined(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    return read_tests(tmp_path)


def test_edges_say_what_feeds_what(mined):
    assert mined.feeds["matmul"] == {"nn.relu": 1, "LegalizeOps": 1, "FuseOps": 1, "FuseTIR": 1}
    assert mined.feeds["concat"]["add"] == 1
    assert mined.feeds["LegalizeOps"].keys() == {"FuseOps"}
    assert mined.feeds["FuseOps"].keys() == {"FuseTIR"}


def test_arguments_and_types_are_kept(mined):
    assert mined.calls["sum"][0].arguments == {"axis": [1], "keepdims": True}
    x = mined.calls["matmul"][0].operands[0]
    assert (x.shape, x.dtype) == ((2, 300), "float16")
    assert mined.calls["add"][0].operands[1].constant
    assert Pass("FuseOps", "fuse_opt_level=3") in mined.calls["sum"][0].passes


def test_calls_that_a_test_expects_to_fail_are_no_examples(mined):
    assert "flip" not in mined.calls


def test_no_code_of_a_test_reaches_a_program(mined):
    assert "open" not in mined.calls["add"][0].passes[0].arguments
    assert "ConvertLayout" not in mined.pass_arguments


def test_new_programs_follow_the_tests_dependencies(mined):
    generator = Generator(mined, 1)
    programs = [generator.program(index) for index in range(300)]
    copies = [p for p in programs if p.operators[:3] == ["matmul", "nn.relu", "sum"] and not p.hints]
    assert copies
    assert any(p.calls[2].arguments == {"axis": [1], "keepdims": True} for p in copies)
    assert any(Pass("FuseOps", "fuse_opt_level=3") in p.passes for p in copies)
    assert all(max(tensor.data.shape, default=0) < 300 for p in copies for tensor in p.tensors)


@pytest.mark.parametrize(
    "content", [b"def broken(:", b"\xff\xfe\0", b"x = " + b"(" * 5000, b"def f(): 1" + b"+1" * 5000]
)
def test_an_unreadable_file_is_skipped_and_named(tmp_path, content):
    (tmp_path / "good.py").write_bytes(b"\xef\xbb\xbf" + TESTS.replace("\n", "\r\n").encode())
    (tmp_path / "bad.py").write_bytes(content)
    graph = read_tests(tmp_path)
    assert (graph.files, graph.unreadable) == (1, [tmp_path / "bad.py"])


def test_a_folder_without_relax_tests_is_refused(tmp_path):
    with pytest.raises(FuzzError, match="calls a Relax operator"):
        read_tests(tmp_path)
    with pytest.raises(FuzzError, match="not a folder"):
        read_tests(tmp_path / "absent")
