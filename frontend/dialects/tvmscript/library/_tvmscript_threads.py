"""What threads do together: barriers, shuffles, reductions, atomics and asynchronous copies."""

import operator as _operator
from types import SimpleNamespace as _Names

import _tvmscript_primitives as _primitives
from _tvmscript_primitives import operate as _operate
from _tvmscript_primitives import refuse as _refuse
from tvm.script import tirx as _T


def tvm_storage_sync(storage_scope, is_load=False, num_blocks=-1, dtype=None):
    if storage_scope not in ("shared", "shared.dyn", "warp"):
        _refuse(f'T.tvm_storage_sync("{storage_scope}") is not supported')
    _operate("sync_warp" if storage_scope == "warp" else "sync_threads")


def _shuffle(name):
    def shuffle(mask, value, lane, width=32, warp_size=32, dtype=None):
        return _operate(name, _T.cast(mask, "uint32"), value, _T.cast(lane, "int32"), _T.cast(width, "int32"))

    return shuffle


tvm_warp_shuffle = _shuffle("shuffle")
tvm_warp_shuffle_up = _shuffle("shuffle_up")
tvm_warp_shuffle_down = _shuffle("shuffle_down")
tvm_warp_shuffle_xor = _shuffle("shuffle_xor")


def tvm_warp_activemask(dtype=None):
    return _operate("activemask", dtype="uint32")


def comm_reducer(combiner, identity):
    return _Names(combiner=combiner, identity=identity)


def _all_reduce(combiner, values, threads):
    own, others = ([_T.local_scalar(value.dtype) for value in values] for _ in range(2))
    for place, value in zip(own, values, strict=True):
        _T.address_of(place)[0] = value

    def fold():
        combined = combiner(*own, *others)
        held = [_primitives.hold(value) for value in _several(combined)]
        for place, value in zip(own, held, strict=True):
            _T.address_of(place)[0] = value

    _primitives.all_reduce(threads, own, others, fold)
    return own


def tvm_thread_allreduce(count, *operands, dtype=None):
    reducer = _primitives.reducer()
    if reducer is None:
        _refuse('T.tvm_thread_allreduce needs `with T.attr(reducer, "reduce_scope", ...)` around it')
    count = len(reducer.identity)
    takes_part, results, threads = operands[count], operands[count + 1 : 2 * count + 1], operands[2 * count + 1 :]
    gpu_thread_allreduce(reducer.combiner, reducer.identity, operands[:count], takes_part, results, threads)


def _several(operands):
    return operands if isinstance(operands, (tuple, list)) else [operands]


def gpu_thread_allreduce(combine, identity, values, predicate, destinations, thread_axes, dtype=None):
    pairs = zip(_several(values), _several(identity), strict=True)
    totals = _all_reduce(combine, [_T.if_then_else(predicate, *pair) for pair in pairs], _several(thread_axes))
    for result, total in zip(_several(destinations), totals, strict=True):
        _T.address_of(result)[0] = total


def atomic(name):
    def update(address, value, dtype=None):
        address = _primitives.pointer(address)
        if address.scope() not in ("global", "shared", "shared.dyn"):
            _refuse("an atomic operation works on global or shared memory")
        return _operate(name, address, _T.cast(value, address.dtype), 0)

    return update


atomic_add = atomic("atomic_add")

_COMBINERS = {"sum": _operator.add, "max": _T.max, "min": _T.min}


def warp_reduce(value, op, width=32):
    value = _primitives.hold(value)
    while width > 1:
        width //= 2
        value = _primitives.hold(_COMBINERS[op](value, tvm_warp_shuffle_xor(0xFFFFFFFF, value, width)))
    return value


def thread_axes():
    """The index and the extent of each. With the ids of T.device_entry() there is one, whose extent comes later."""
    axes = [_primitives.find_axis(f"threadIdx.{axis}") for axis in "xyz"]
    return axes if axes[0] else [(_T.thread_id(), 1)]


def block_reduce(value, op, num_warps=None, scratch=None):
    _operate("sync_threads")
    return _primitives.hold(_all_reduce(_COMBINERS[op], [value], [index for index, _ in thread_axes()])[0])


def ptx_cp_async(*operands, dtype=None):
    if isinstance(operands[0], str):
        dtype, *operands = operands
    target, target_offset, source, source_offset, size, *guard = operands
    target, source = _primitives.pointer(target) + target_offset, _primitives.pointer(source) + source_offset
    if not target.scope().startswith("shared") or source.scope() != "global" or size not in (4, 8, 16):
        _refuse("cp.async moves 4, 8 or 16 bytes from global to shared memory")
    _operate("cp_async", target, source, size, guard[0] if guard else True)


def ptx_commit_group(dtype=None):
    _operate("cp_async_commit")


def ptx_wait_group(num, dtype=None):
    _operate("cp_async_wait", num)
