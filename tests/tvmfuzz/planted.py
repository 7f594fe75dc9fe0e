"""A prelude that plants faults in real TVM, by replacing how it lowers some operators."""

import ctypes
import time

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


for name, fault in {"tanh": wrong, "erf": segfault, "cosh": spin, "sinh": sleep, "atan": greedy}.items():
    tvm.ir.register_op_attr(f"relax.{name}", "FLegalize", fault, level=99)
