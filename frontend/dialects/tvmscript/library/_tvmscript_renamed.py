"""The names that only the package tvm_tirx has, most of them for what TVM calls otherwise."""

import operator as _operator

import _tvmscript_primitives as _primitives
from tvm.script import tirx as _T

gpu_dp4a, gpu_thread_invariant, gpu_thread_return = _T.dp4a, _T.tvm_thread_invariant, _T.thread_return
gpu_storage_sync, gpu_warp_activemask = _T.tvm_storage_sync, _T.tvm_warp_activemask
gpu_warp_shuffle, gpu_warp_shuffle_xor = _T.tvm_warp_shuffle, _T.tvm_warp_shuffle_xor
gpu_warp_shuffle_up, gpu_warp_shuffle_down = _T.tvm_warp_shuffle_up, _T.tvm_warp_shuffle_down
gpu_fill_fragment, gpu_mma_sync = _T.tvm_fill_fragment, _T.tvm_mma_sync
gpu_load_matrix_sync, gpu_store_matrix_sync = _T.tvm_load_matrix_sync, _T.tvm_store_matrix_sync
vector_low, vector_high, vector_combine = _T.vectorlow, _T.vectorhigh, _T.vectorcombine
TensorLoad, assume_always, emit = _T.BufferLoad, _T.assume, _T.evaluate
if_, then_, else_ = _T.If, _T.Then, _T.Else
eq_, ne_, lt_, le_, gt_, ge_ = _operator.eq, _operator.ne, _operator.lt, _operator.le, _operator.gt, _operator.ge
logical_and = and_ = _T.And
logical_or = or_ = _T.Or
logical_not = not_ = _T.Not
MemoryScope = str


def select(condition, true_value, false_value):
    if isinstance(condition, (bool, int)):
        return true_value if condition else false_value
    return _T.if_then_else(condition, true_value, false_value)


if_then_else_ = select


def Prim(dtype):
    return getattr(_T, str(dtype), dtype)


PrimType = DataTypeImm = Prim


def Func(arg_types, ret_type):
    """The type of a Lambda, which needs none."""


def Lambda(parameter_types, function, ret_type=None):
    return function


def assign(dst, value):
    _T.address_of(dst)[0] = value


def tensor_store(dest, indices, value):
    dest[indices] = value


def tensor_data_ptr(tensor, dtype=None):
    return _primitives.pointer(tensor.data, dtype)


def prefetch(*operands, dtype=None):
    """Only a hint."""


assume_aligned = prefetch


def compute_scope(*names, attrs=None):
    return _T.attr(attrs or {})


device_context = compute_scope


def device_scope(*launch_values, attrs=None):
    if launch_values and not isinstance(launch_values[0], dict):
        return _T.device_entry(*launch_values, attrs=attrs)
    attrs = launch_values[0] if launch_values else attrs
    return _T.attr({**(attrs or {}), "device_scope": 0})
