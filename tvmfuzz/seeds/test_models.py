# mypy: ignore-errors
"""Seed tests in the manner of TVM's own. The fuzzer reads them, and never runs them."""

import tvm
from tvm.relax import transform
from tvm.script import relax as R


def check(function, *passes):
    module = tvm.transform.Sequential(passes)(tvm.IRModule({"main": function}))
    assert tvm.compile(module, target="llvm")


def test_image_classifier():
    @R.function
    def main(image: R.Tensor((1, 2, 5, 5)), kernel: R.Tensor((4, 2, 2, 2)), head: R.Tensor((4, 3))):
        with R.dataflow():
            features = R.nn.relu(R.nn.conv2d(image, kernel, padding=[1, 0, 0, 1]))
            pooled = R.mean(R.nn.max_pool2d(features, pool_size=[2, 2], strides=[2, 2]), axis=[2, 3])
            answer = R.argmax(R.nn.softmax(R.matmul(pooled, head)), axis=1)
            R.output(answer)
        return answer

    check(main, transform.ConvertLayout({"relax.nn.conv2d": ["NHWC", "HWIO"]}), transform.CanonicalizeBindings())


def test_normalised_convolution():
    @R.function
    def main(image: R.Tensor((2, 3, 4, 4)), kernel: R.Tensor((2, 3, 1, 1)), statistic: R.Tensor((2,))):
        with R.dataflow():
            features = R.nn.conv2d(image, kernel)
            variance = R.abs(statistic)
            normal = R.nn.batch_norm(features, statistic, statistic, statistic, variance, axis=1, training=False)
            result = R.clip(normal[0], 0, 6)
            R.output(result)
        return result

    check(main, transform.FoldBatchnormToConv2D(), transform.DecomposeOpsForInference(), transform.FoldConstant())


def test_gated_block():
    @R.function
    def main(tokens: R.Tensor((3, 4)), gate: R.Tensor((4, 5)), up: R.Tensor((4, 5)), down: R.Tensor((4, 5))):
        with R.dataflow():
            opened = R.matmul(tokens, gate)
            raised = R.matmul(tokens, up)
            hidden = R.multiply(R.nn.silu(opened), raised)
            result = R.add(tokens, R.matmul(hidden, R.permute_dims(down)))
            R.output(result)
        return result

    check(main, transform.CombineParallelMatmul(), transform.FuseTransposeMatmul(), transform.ToMixedPrecision())


def test_low_rank_update():
    @R.function
    def main(x: R.Tensor((2, 5)), base: R.Tensor((5, 4)), left: R.Tensor((5, 1)), right: R.Tensor((1, 4))):
        with R.dataflow():
            result = R.matmul(x, R.add(base, R.matmul(left, right)))
            R.output(result)
        return result

    check(main, transform.ExpandMatmulOfSum(), transform.AdjustMatmulOrder(), transform.DeadCodeElimination())


def test_chosen_columns():
    @R.function
    def main(x: R.Tensor((2, 3)), a: R.Tensor((4, 3)), b: R.Tensor((2, 3)), wanted: R.Tensor((2,), "int64")):
        with R.dataflow():
            table = R.concat([R.permute_dims(a), R.permute_dims(b)], axis=1)
            result = R.matmul(x, R.take(table, wanted, axis=1))
            R.output(result)
        return result

    check(main, transform.ReorderPermuteDimsAfterConcat(), transform.ReorderTakeAfterMatmul())


def test_masked_sum():
    @R.function
    def main(x: R.Tensor((2, 3, 4), "float16"), limit: R.Tensor((4,), "float16")):
        with R.dataflow():
            kept = R.where(R.less(x, limit), R.exp(x), R.exp(x))
            flat = R.reshape(R.reshape(R.astype(kept, "float32"), [6, 4]), [4, 6])
            result = R.sum(R.strided_slice(flat, axes=[1], begin=[1], end=[5], strides=[2]), axis=[0])
            R.output(result)
        return result

    check(main, transform.EliminateCommonSubexpr(), transform.RemoveRedundantReshape(), transform.FuseOps())
