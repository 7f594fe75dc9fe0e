"""A prelude that plants faults in real TVM, by replacing how it lowers some operators."""

import ctypes
import time

import numpy as np
import tvm.topi


def wrong(builder, call):
    return builder.call_te(tvm.topi.sin, call.args[0])


def segfault(builder, call):
    ctypes.string_at(0)


def spin(builder, call):
    while True:
        pass


def sleep(builder, call):
    time.sleep(3600)


def greedy(builder, call):
    bytearray(5 << 30)


def refusing(reason):
    def refuse(builder, call):
        raise RuntimeError(f"Verification failed:\n{reason}\n  %1 = {call}")

    return refuse


def only_some(builder, call):
    """Two faults with one message: one for a type, and one for a shape."""
    x = call.args[0].ty
    if x.dtype == "float64" or 0 in list(x.shape):
        raise RuntimeError("No kernel")
    return builder.call_te(tvm.topi.trunc, call.args[0])


def at_boundaries(builder, call):
    """Two faults of one operator and type, each at one value."""

    def kernel(x):
        def element(*place):
            is_hit = tvm.tirx.any(x(*place) == 0, x(*place) == -10000)
            return tvm.tirx.if_then_else(is_hit, tvm.tirx.const(7, x.dtype), tvm.tirx.sigmoid(x(*place)))

        return tvm.te.compute(x.shape, element)

    is_faulty = call.args[0].ty.dtype == "float64"
    return builder.call_te(kernel if is_faulty else tvm.topi.sigmoid, call.args[0])


@tvm.register_global_func("isinf that crashes")
def isinf_that_crashes(x):
    if np.isnan(x.numpy()).any():
        ctypes.string_at(0)
    return tvm.runtime.tensor(np.isinf(x.numpy()))


def crash_at_nan(builder, call):
    return tvm.relax.op.call_pure_packed("isinf that crashes", call.args[0], ty_args=call.ty)


FAULTS = {"tanh": wrong, "erf": segfault, "cosh": spin, "sinh": sleep, "atan": greedy, "trunc": only_some}
FAULTS |= {"asinh": wrong, "tan": wrong, "cos": lambda builder, call: builder.call_te(tvm.topi.exp, call.args[0])}
FAULTS |= dict.fromkeys(["floor", "ceil", "round"], refusing("Operands differ")) | {"log": refusing("No terminator")}
FAULTS |= {"sigmoid": at_boundaries, "isinf": crash_at_nan}
for name, fault in FAULTS.items():
    tvm.ir.register_op_attr(f"relax.{name}", "FLegalize", fault, level=99)
