"""Run NNSmith 0.1.0 against Relax. `fuzzer.py` starts this in an environment with NNSmith, PyTorch, ONNX and TVM.

NNSmith's generator, oracle and start-up check are its own, with its default settings. Only the back end is ours,
since its own needs Relay. It searches twice: with TVM's stock settings, and with those of --shortcuts.
Writes one line of JSON for each model, and one at the end of each search. As in TVMfuzz, a crash or a hang costs
one model and counts as a fault.
"""

import argparse
import functools
import json
import logging
import multiprocessing
import os
import random
import signal
import sys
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
HANG_SECONDS = 10  # of CPU time, which is TVMfuzz's default
FORK = multiprocessing.get_context("fork")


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
            self.record("start-up", operators(model), outcome)
        return outcome


def operators(model):
    return [node.op_type for node in model.native_model.graph.node if node.op_type != "Constant"]


def search(phase, factory, model_type, opset, seed, deadline, in_hand):
    set_seed(seed)
    while time.monotonic() < deadline:
        try:
            graph = model_gen(opset, "symbolic-cinit", max_nodes=5, seed=random.getrandbits(32), timeout_ms=10_000)
            model = model_type.from_gir(graph.make_concrete())
            model.refine_weights()
            case = TestCase(model, model.make_oracle())
            names = operators(model)
        except Exception:  # as in its own loop: a model that it cannot make is skipped
            continue
        in_hand.value = " ".join(names).encode()
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        outcome = factory.verify_testcase(case)
        signal.setitimer(signal.ITIMER_PROF, 0)
        in_hand.value = b""
        factory.record(phase, names, outcome)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tvm", required=True, help="the version that this environment must have")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=argparse.FileType("w"), required=True)
    parser.add_argument("--shortcuts", type=json.loads, required=True, help="a PassContext's arguments, as JSON")
    options = parser.parse_args()
    if tvm.__version__ != options.tvm:
        sys.exit(f"This Python has TVM {tvm.__version__}. The comparison needs {options.tvm}.")
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    def record(phase, names, outcome=None, **line):
        line |= {"phase": phase, "operators": names}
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
        start, cpu, seed = time.monotonic(), sum(os.times()[:4]), options.seed
        while time.monotonic() < (deadline := start + options.seconds):
            in_hand = FORK.Array("c", 100_000, lock=False)
            process = FORK.Process(target=search, args=(phase, factory, model_type, opset, seed, deadline, in_hand))
            process.start()
            process.join()
            if process.exitcode > 0:
                sys.exit("NNSmith's search failed.")
            if in_hand.value:
                symptom = "TIMEOUT" if process.exitcode == -signal.SIGPROF else "SEGFAULT"
                record(phase, in_hand.value.decode().split(), symptom=symptom)
            seed += 1
        record(f"end of {phase}", [], seconds=time.monotonic() - start, cpu=sum(os.times()[:4]) - cpu)


if __name__ == "__main__":
    main()
