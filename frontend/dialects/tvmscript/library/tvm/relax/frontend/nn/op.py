"""The operators through which a factory gives Relax a kernel."""

from _tvmscript_primitives import hand_over as _hand_over


def tensor_ir_op(func, name_hint, args, out):
    _hand_over(func)
    return out


def tensor_ir_inplace_op(func, name_hint, args, inplace_indices, out):
    return tensor_ir_op(func, name_hint, args, out)
