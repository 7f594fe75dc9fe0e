"""Which of the faults listed in docs/fuzzer.md a run reported, judged by each finding's script.

    python -m benchmarks.fuzzer_faults FOLDER...

Each script is run again, on the newest version that its finding names. It counts for the first fault whose rule fits
the script's text and how it ended. Exits with 1 if a run has under 33 of the first 37 faults, or over 1.5 findings
for each of those.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from tvmfuzz.environments import interpreter
from tvmfuzz.worker import Limits, Worker

SYMBOLIC, EMPTY = r"tirx\.Var", r"np\.array\(\[\]|Tensor\(\[(\w+, )*0\b|shape=\[(\w+, )*0\b"
VALUES, TYPE = r"^AssertionError: \s*(Not equal|Arrays are not equal)", r"^AssertionError: (float|u?int|bool)\d*$"
SHAPE = r"^AssertionError: \("

# Number -> how the script ends, then all that its text must hold.
FAULTS = {
    1: (VALUES, r"(layer|group|instance)_norm\(.*(center|scale)=False"),
    2: (VALUES, "DataflowUseInplaceCalls"),
    3: (VALUES, r"not_equal\(", r"inputs = [^=]*nan|const\(.*nan"),
    4: (VALUES, "adaptive_avg_pool"),
    5: (VALUES, "dynamic_strided_slice"),
    6: (VALUES, r"op\.(sum|prod|matmul|linear)\(", EMPTY),
    7: (VALUES, "log_add_exp"),
    8: (TYPE, "eye_like"),
    9: (TYPE, "batch_norm", "float16"),
    10: (f"{TYPE}|>> operator", "bucketize"),
    11: (f"{SHAPE}|bad_alloc|negative dimensions", r"op\.split\(", r"\A(?![^$]*ConvertLayout)"),
    12: ("SIGSEGV", "ConvertLayout.*NCHW2c"),
    13: ("Invalid layout", "ConvertLayout", r"permute_dims\(.*-\d"),
    14: ("bad_alloc", "ConvertLayout", r"squeeze\(.*-\d"),
    15: ("(?i)index.* out of bounds", "ConvertLayout", r"op\.stack\("),
    16: (r"attr_map\.count", "ToMixedPrecision", r"op\.outer\("),
    17: ("Expected Tensor", "ToMixedPrecision", "slice_scatter"),
    18: ("^IndexError", "FuseTransposeMatmul"),
    19: ("^AttributeError", "FuseTransposeMatmul"),
    20: ("Matmul", "AdjustMatmulOrder", r'Tensor\(\[\w+\]|const\(np\.array\([^()]*\), "|const\(np\.full\(\(\d+,\)'),
    21: ("Const", "CombineParallelMatmul"),
    22: ("no definition of", "FoldConstant", "dynamic_strided_slice"),
    23: ("Invalid DLTensor file format", "FoldConstant"),
    24: (r"remap_\.count", "FuseOps", SYMBOLIC),
    25: ("call_tir expects all Tensor.* has shape", "FuseOps", SYMBOLIC),
    26: ("The padding factor", SYMBOLIC),
    27: ("no attribute 'pixel_shuffle'",),
    28: ("LLVM module verification failed", r"equal\(", '"bool"'),
    29: ("^TypeError", r"adaptive_avg_pool1d\((?!.*output_size)"),
    30: ("^IndexError", r"one_hot\(.*axis=-[2-9]"),
    31: ("dimension mismatch", "rms_norm"),
    32: ("axis < src_tensor_dim", r"op\.strided_slice", SYMBOLIC),
    33: ("IntImm|cannot make const", "resize2d.*align_corners", SYMBOLIC),
    34: ("must be sorted", r"op\.split\("),
    35: (f"negative dimensions|bad_alloc|{SHAPE}", "dynamic_strided_slice"),
    36: ("Divide by zero", EMPTY),
    37: ("(?i)reshape|index", r"op\.(permute_dims|broadcast_to)\(", EMPTY, r"transform\(mod\):\s+return"),
    38: (VALUES + r"[\s\S]*ACTUAL: array\([^)]*-1\b", r"op\.arg(max|min)\("),
    39: (VALUES, r"op\.(max|min)\(", r"inputs = [^=]*inf|const\(.*inf"),
    40: (VALUES, r"op\.einsum\(", EMPTY),
    41: (VALUES, r"op\.full(_like)?\(.*dtype='bool'", r"relax\.const"),
    42: (VALUES, "ConvertLayout", r"layer_norm\("),
    43: (VALUES, "AdjustMatmulOrder", r"op\.permute_dims\("),
}
SCORED = range(1, 38)
# The last version that has a fault, where a later one mends it. The same symptom after that is another fault.
LAST_SEEN = {4: "0.26", 5: "0.26", 6: "0.25", 10: "0.25", 24: "0.26", 25: "0.26", 43: "0.26"}


def fault_of(script, ending, version):
    for number, (symptom, *needs) in FAULTS.items():
        if not version.startswith(LAST_SEEN.get(number, "")):
            continue
        if re.search(symptom, ending, re.MULTILINE) and all(re.search(need, script) for need in needs):
            return number
    return None


def check(folder, worker_for):
    titles = defaultdict(list)
    for finding in map(json.loads, (folder / "findings.jsonl").read_text().splitlines()):
        script = (folder / finding["reproducer"]).read_text()
        outcome = worker_for(finding["versions"][-1]).run_script(script)
        # The frames name the file that raised. The lines between them quote source, which may hold any word.
        frames = re.findall(r'^ *File "[^"]*"', outcome.log, re.MULTILINE)
        ending = "\n".join([f"{outcome.error}: {outcome.message}", *frames[-1:]])
        group = "passes" if outcome.status == "ok" else fault_of(script, ending, finding["versions"][-1]) or "other"
        titles[group].append(f"{finding['id']} {finding['title']}")
    found = [number for number in FAULTS if number in titles]
    for group in [*found, "other", "passes"]:
        print(*(f"{group:>6} {title}\n" for title in titles[group]), sep="", end="")
    scored = [number for number in found if number in SCORED]

    def each(numbers):
        return sum(len(titles[number]) for number in numbers) / max(len(numbers), 1)

    print(
        f"{folder}: {len(found)} of {len(FAULTS)} faults, with {each(found):.2f} findings for each. "
        f"Of the first {len(SCORED)}: {len(scored)}, with {each(scored):.2f}. "
        f"Missed: {[number for number in FAULTS if number not in found]}. "
        f"Other findings: {len(titles['other'])}. Scripts that pass: {len(titles['passes'])}.\n"
    )
    return len(scored) >= 33 and each(scored) <= 1.5


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="the --out of a run")
    options, workers = parser.parse_args(), {}
    with ExitStack() as cleanup:

        def worker_for(version):
            if version not in workers:
                workers[version] = Worker(interpreter(version, print), Limits())
                cleanup.callback(workers[version].close)
                workers[version].start()
            return workers[version]

        results = [check(folder, worker_for) for folder in options.folders]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
