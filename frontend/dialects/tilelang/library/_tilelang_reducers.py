"""Reductions that an author spreads over threads."""

import contextlib

import _tilelang_primitives as primitives
import tilelang.language as T
from _tilelang_elements import snapshot

_COMBINERS = {
    "sum": lambda a, b: a + b,
    "max": T.max,
    "min": T.min,
    "bitand": lambda a, b: a & b,
    "bitor": lambda a, b: a | b,
    "bitxor": lambda a, b: a ^ b,
}
_reducer_ops = primitives.registry({})
_protocols = primitives.registry({})
_reduce_scopes = []


def _identity(op, dtype):
    if op not in ("max", "min"):
        return -1 if op == "bitand" else 0
    if T.dtype(dtype).is_floating_point:
        return -T.infinity(dtype) if op == "max" else T.infinity(dtype)
    return T.min_value(dtype) if op == "max" else T.max_value(dtype)


def _op_of(reducer):
    if primitives.storage_id(reducer) not in _reducer_ops:
        raise TypeError(f"`{reducer}` does not come from T.alloc_reducer")
    return _reducer_ops[primitives.storage_id(reducer)]


def _protocol_of(reducer):
    return _protocols.get(primitives.storage_id(reducer))


def alloc_reducer(shape, dtype, op="sum", replication=None):
    if op.startswith("bit") and T.dtype(dtype).is_floating_point:
        raise TypeError(f'the reduction "{op}" takes integers')
    reducer = T.alloc_fragment(shape, dtype)
    primitives.defer_updates(reducer, op, _identity(op, dtype))
    _reducer_ops[primitives.storage_id(reducer)] = op
    return reducer


def reducer_init(reducer, init=None):
    if getattr(init, "dtype", reducer.dtype) != reducer.dtype:
        raise TypeError(f"`{reducer}` holds {reducer.dtype}, but its starting value is {init.dtype}")
    if _protocol_of(reducer) is None:
        _protocols[primitives.storage_id(reducer)] = primitives.watch_reducer(reducer)
    primitives.start_reducer(_protocol_of(reducer))
    T.fill(reducer, _identity(_op_of(reducer), reducer.dtype) if init is None else init)


def reducer_update(target, value):
    reducer, indices = target.buffer, tuple(target.indices)
    if _protocol_of(reducer) is None or not primitives.may_update_reducer(_protocol_of(reducer)):
        raise ValueError(f"T.reducer_init must come before `{reducer}` is updated")
    if not primitives.is_in_parallel():
        raise ValueError("T.reducer_update needs a T.Parallel around it, whose iterations it counts")
    reducer[indices] = _COMBINERS[_op_of(reducer)](reducer[indices], T.cast(value, reducer.dtype))


def finalize_reducer(reducer, dst=None, batch=1, annotations=None):
    primitives.require_hints(annotations)
    _op_of(reducer)
    if _protocol_of(reducer) is not None:
        primitives.finish_reducer(_protocol_of(reducer), dst is None)
    if batch < 1:
        raise ValueError(f"`batch` must be positive, not {batch}")
    if dst is not None:
        T.copy(reducer, dst)


class comm_reducer:
    def __init__(self, combiner, identity):
        self.combiner = combiner
        self.identity = identity


@contextlib.contextmanager
def attr(node, attr_key, value):
    # Copies under "async_scope" may be late, and are not. TileLang too makes them at once.
    is_hint = attr_key.startswith(("pragma_unroll", "pragma_auto_unroll")) or attr_key == "threadblock_swizzle_pattern"
    if not is_hint and attr_key not in ("reduce_scope", "async_scope", T.WSID):
        raise NotImplementedError(f'the attribute "{attr_key}" is not supported')
    depth = len(_reduce_scopes)
    if attr_key == "reduce_scope":
        _reduce_scopes.append(node)
    yield
    del _reduce_scopes[depth:]


def tvm_thread_allreduce(count, *operands, dtype=None):
    if not _reduce_scopes:
        raise ValueError('T.tvm_thread_allreduce needs `with T.attr(reducer, "reduce_scope", ...)` around it')
    reducer = _reduce_scopes[-1]
    count = len(reducer.identity)
    values, takes_part = operands[:count], operands[count]
    results, threads = operands[count + 1 : 2 * count + 1], operands[2 * count + 1 :]
    own = [T.alloc_local((1,), result.dtype) for result in results]
    others = [T.alloc_local((1,), result.dtype) for result in results]
    for place, value, identity in zip(own, values, reducer.identity, strict=True):
        place[0] = T.if_then_else(takes_part, value, identity)

    def fold():
        combined = reducer.combiner(*[place[0] for place in own + others])
        combined = [snapshot(value) for value in (combined if isinstance(combined, (tuple, list)) else [combined])]
        for place, value in zip(own, combined, strict=True):
            place[0] = value

    primitives.all_reduce(threads, [place[0] for place in own], [place[0] for place in others], fold)
    for result, place in zip(results, own, strict=True):
        T.copy(place[0], result)


def _vote(predicate):
    if isinstance(predicate, float) or (hasattr(predicate, "dtype") and T.dtype(predicate.dtype).is_floating_point):
        raise TypeError("a vote takes an integer or a boolean: compare the float with something")
    return T.cast(predicate, T.bool)


def syncthreads_count(predicate):
    count, other = T.alloc_local((1,), T.int32), T.alloc_local((1,), T.int32)
    count[0] = _vote(predicate)

    def fold():
        count[0] += other[0]

    T.sync_threads()
    primitives.all_reduce(T.get_thread_bindings(), [count[0]], [other[0]], fold)
    return snapshot(count[0])


def syncthreads_or(predicate):
    return T.cast(syncthreads_count(predicate) != 0, T.int32)


def syncthreads_and(predicate):
    return 1 - syncthreads_or(T.Not(_vote(predicate)))
