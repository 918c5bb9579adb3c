"""The constructors of tvm.tir that a function's helpers build expressions with."""

from tvm.script import tirx as _T
from tvm.script.tirx import EQ, GE, GT, LE, LT, NE, Add, Div, Mod, Mul, SizeVar, Sub, Var, indexdiv, indexmod  # noqa: F401


def Let(var, value, body):
    return _T.Let(body, {var: value})
