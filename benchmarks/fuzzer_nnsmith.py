"""Run NNSmith 0.1.0 against Relax. `fuzzer.py` starts this in an environment with NNSmith, PyTorch, ONNX and TVM.

NNSmith's generator, oracle and start-up check are its own, with its default settings. Only the back end is ours,
since its own needs Relay. It searches twice: with TVM's stock settings, and with those of --shortcuts.
Writes one line of JSON for each model, and one at the end of each search.
"""

import argparse
import functools
import json
import logging
import random
import time
import warnings

import torch
import tvm
from multipledispatch import dispatch
from nnsmith import narrow_spec
from nnsmith.abstract.extension import activate_ext
from nnsmith.backends import BackendFactory
from nnsmith.graph_gen import model_gen
from nnsmith.materialize import BugReport, Model, TestCase
from nnsmith.materialize.onnx import ONNXModel
from nnsmith.util import set_seed
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

# NNSmith was written for PyTorch's earlier exporter.
torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)


class RelaxFactory(BackendFactory):
    system_name = "relax"
    version = tvm.__version__
    settings = {}

    def __init__(self, record):
        super().__init__("cpu", optmax=True)
        self.record = record

    @dispatch(ONNXModel)
    def make_backend(self, model):
        graph = model.native_model.graph
        module = relax.transform.DecomposeOpsForInference()(from_onnx(model.native_model))
        with tvm.transform.PassContext(**self.settings):
            executable = tvm.compile(relax.get_pipeline("zero")(module), target="llvm")
        machine = relax.VirtualMachine(executable, tvm.cpu())

        def run(inputs):
            result = machine["main"](*(tvm.runtime.tensor(inputs[value.name]) for value in graph.input))
            results = [result] if isinstance(result, tvm.runtime.Tensor) else result
            return {name: value.numpy() for name, value in zip(model.output_like, results, strict=True)}

        return run

    def make_testcase(self, model, *arguments, **options):
        """The start-up check calls this for each operator and type, and drops those that fail."""
        outcome = super().make_testcase(model, *arguments, **options)
        if model.onnx_model is not None:  # else PyTorch could not export it, and TVM never saw it
            self.record("start-up", model, outcome)
        return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=argparse.FileType("w"), required=True)
    parser.add_argument("--shortcuts", type=json.loads, required=True, help="a PassContext's arguments, as JSON")
    options = parser.parse_args()
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    def record(phase, model, outcome):
        operators = [node.op_type for node in model.native_model.graph.node if node.op_type != "Constant"]
        line = {"phase": phase, "operators": operators}
        if isinstance(outcome, BugReport):
            line |= {"symptom": outcome.symptom.name, "log": outcome.log}
        print(json.dumps(line), file=options.out, flush=True)

    factory = RelaxFactory(record)
    model_type = Model.init("onnx", backend_target="cpu")
    model_type.add_seed_setter()
    set_seed(options.seed)
    narrow_spec.auto_opconfig = narrow_spec.infer_topset_from_scratch  # never from its cache
    opset = narrow_spec.auto_opset(model_type, factory)
    activate_ext(opset=opset, factory=factory)

    for phase, factory.settings in (("stock", {}), ("shortcuts", options.shortcuts)):
        set_seed(options.seed)
        start, cpu = time.monotonic(), time.process_time()
        while time.monotonic() - start < options.seconds:
            try:
                graph = model_gen(opset, "symbolic-cinit", max_nodes=5, seed=random.getrandbits(32), timeout_ms=10_000)
                model = model_type.from_gir(graph.make_concrete())
                model.refine_weights()
                case = TestCase(model, model.make_oracle())
            except Exception:  # as in its own loop: a model that it cannot make is skipped
                continue
            record(phase, model, factory.verify_testcase(case))
        times = {"seconds": time.monotonic() - start, "cpu": time.process_time() - cpu}
        print(json.dumps({"phase": f"end of {phase}", **times}), file=options.out, flush=True)


if __name__ == "__main__":
    main()
