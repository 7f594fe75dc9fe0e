"""The high-level passes that a program may go through. Each must leave its results as they are."""

from tvmfuzz.program import Pass

LAYOUTS = (
    '{"relax.nn.conv2d": ["NHWC", "OHWI"]}',
    '{"relax.nn.conv2d": ["NHWC", "HWIO"]}',
    '{"relax.nn.conv2d": ["NCHW2c", "OIHW2o"]}',
    '{"relax.nn.conv1d": ["NWC", "OWI"], "relax.nn.conv3d": ["NDHWC", "ODHWI"]}',
)

# Name -> the arguments to choose from, as source. Those seen in tests are added where `TAKE_SEEN_ARGUMENTS` allows.
PASSES: dict[str, tuple[str, ...]] = {
    "AdjustMatmulOrder": ("",),
    "AnnotateTIROpPattern": ("",),
    "CanonicalizeBindings": ("",),
    "CombineParallelMatmul": ("",),
    "ConvertLayout": LAYOUTS,
    "ConvertToDataflow": ("", "1"),
    "DataflowUseInplaceCalls": ("",),
    "DeadCodeElimination": ("",),
    "DecomposeOpsForInference": ("",),
    "EliminateCommonSubexpr": ("", "call_only=True"),
    "ExpandMatmulOfSum": ("",),
    "ExpandTupleArguments": ("",),
    "FoldBatchnormToConv2D": ("",),
    "FoldConstant": ("",),
    "FuseOps": ("", "fuse_opt_level=0", "fuse_opt_level=2"),
    "FuseTIR": ("",),
    "FuseTransposeMatmul": ("",),
    "InlinePrivateFunctions": ("",),
    "LambdaLift": ("",),
    "LegalizeOps": ("",),
    "Normalize": ("",),
    "OptimizeLayoutTransform": ("",),
    "RemoveRedundantReshape": ("",),
    "RemoveUnusedOutputs": ("",),
    "RemoveUnusedParameters": ("",),
    "ReorderPermuteDimsAfterConcat": ("",),
    "ReorderTakeAfterMatmul": ("",),
    "RewriteDataflowReshape": ("",),
    "ToMixedPrecision": ("", 'out_dtype="float16"'),
    "ToNonDataflow": ("",),
    "TopologicalSort": ("", 'order="breadth-first"', 'direction="from-outputs"'),
}
# Other passes' arguments name functions or variables of their test.
TAKE_SEEN_ARGUMENTS = {"ConvertLayout", "ConvertToDataflow", "EliminateCommonSubexpr", "FuseOps", "TopologicalSort"}

# What must have run before a pass can do its work.
NEEDS = {
    "AnnotateTIROpPattern": "LegalizeOps",
    "FuseOps": "AnnotateTIROpPattern",
    "FuseTIR": "FuseOps",
    "RewriteDataflowReshape": "LegalizeOps",
}
# These compute in float16 on purpose.
LOSSY = {"ToMixedPrecision"}
# The optimisation that TVM's own pipeline for CPUs applies.
FUSION = tuple(map(Pass, ("LegalizeOps", "AnnotateTIROpPattern", "FoldConstant", "FuseOps", "FuseTIR")))
# Passes that work on operators as they were written, before they are lowered.
REWRITES = [name for name in PASSES if name not in NEEDS and name != "LegalizeOps"]


def with_needs(passes: list[Pass]) -> tuple[Pass, ...]:
    ordered: list[Pass] = []

    def add(step: Pass) -> None:
        need = NEEDS.get(step.name)
        if need and all(earlier.name != need for earlier in ordered):
            add(Pass(need))
        ordered.append(step)

    for step in passes:
        add(step)
    return tuple(ordered)
