"""Older and lower-level spellings of what the language has anyway."""

import math
import operator

import _tilelang_primitives as primitives
import tilelang.language as T

Add, Sub, Mul = operator.add, operator.sub, operator.mul
EQ, NE, LT, LE, GT, GE = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
Div, Mod = T.truncdiv, T.truncmod
broadcast, ramp, fma, fmul = T.Broadcast, T.Ramp, T.ieee_fmaf, T.ieee_mul
StringImm, boolean = str, T.bool
break_loop, continue_loop = T.loop_break, T.loop_continue


class KernelLaunchFrame:
    """The open kernel."""

    @classmethod
    def Current(cls):
        return cls()

    def __getattr__(self, name):
        if not name.startswith(("get_block_", "get_cluster_", "get_thread_")):
            raise AttributeError(f"a kernel has no `{name}`")
        return getattr(T, name)

    def get_num_threads(self):
        x, y, z = T.get_thread_extents()
        return x * y * z


def Assert(condition, message="", error_kind="RuntimeError"):
    T.device_assert(condition, message)


def prefetch_l2(addr, eviction_policy=None):
    """A hint, which is dropped."""


prefetch_l1 = prefetchu_l1 = prefetch_l2


_numbered_barriers = primitives.registry([])


def create_list_of_mbarrier(*counts):
    _numbered_barriers.append(T.alloc_barrier(counts[0] if isinstance(counts[0], (list, tuple)) else counts))


def get_mbarrier(number):
    if not _numbered_barriers:
        raise ValueError("a barrier goes by a number only after T.create_list_of_mbarrier")
    return _numbered_barriers[-1][number]


def launch_thread(thread, extent):
    return T.thread_binding(extent, thread=thread)


def alloc_buffer(shape, dtype="float32", scope="global", annotations=None):
    primitives.require_hints(annotations)
    return T.alloc_global(shape, dtype, scope)


def decl_buffer(
    shape,
    dtype="float32",
    data=None,
    strides=None,
    elem_offset=None,
    scope="global",
    align=0,
    offset_factor=0,
    buffer_type="",
    axis_separators=None,
):
    _require_plain(None if data is not None else elem_offset, buffer_type, axis_separators)
    if data is not None:
        return T.Buffer(shape, dtype, data, strides, elem_offset)
    if strides:
        raise NotImplementedError("a new buffer is dense; give `strides=` to a T.view of it")
    return alloc_buffer(shape, dtype, scope)


def match_buffer(
    param,
    shape,
    dtype="float32",
    data=None,
    strides=None,
    elem_offset=None,
    scope="global",
    align=0,
    offset_factor=0,
    buffer_type="",
    axis_separators=None,
):
    _require_plain(elem_offset, buffer_type, axis_separators)
    if data is not None:
        raise NotImplementedError("T.match_buffer takes its memory from the parameter; leave `data` out")
    if hasattr(param, "region"):
        return _match_region(param, shape, dtype, strides)
    return T.make_tensor(param, shape, dtype, strides, scope=scope)


def _match_region(region, shape, dtype, strides):
    """The region's leading extents of 1 may be left out."""
    shape = list(region.shape if shape is None else [shape] if isinstance(shape, int) else shape)
    dropped = len(region.shape) - len(shape)
    if strides or T.dtype(dtype) != region.dtype or [1] * dropped + shape != region.shape:
        raise ValueError(f"this region is {region.shape} of {region.dtype}, and keeps its buffer's strides")
    return primitives.view_from(region, shape, dtype, region.buffer.strides[dropped:])


def _require_plain(elem_offset, buffer_type, axis_separators):
    if elem_offset not in (None, 0) or buffer_type not in ("", "default") or axis_separators:
        raise NotImplementedError("`elem_offset=`, `buffer_type=` and `axis_separators=` are not supported")


allocate = alloc_buffer
buffer_decl = sblock_alloc_buffer = decl_buffer


def buffer_store(buffer, value, indices, predicate=None):
    if predicate is not None:
        raise NotImplementedError("T.buffer_store takes no `predicate=`; put it under an `if`")
    buffer[tuple(indices) if isinstance(indices, (list, tuple)) else indices] = value


def sblock_attr(attrs):
    for key, value in attrs.items():
        if key == "safe_value_map":
            T.annotate_safe_value(value)
        elif key == "layout_map":
            T.annotate_layout(value)
        elif key != "l2_hit_ratio_map":
            primitives.require_hints({key: value})


block_attr = sblock_attr


def func_name(name):
    """The entry names the compiled function."""


def reads(*buffer_slices):
    """tirc finds the accesses itself."""


writes = reads


def tvm_thread_invariant(cond):
    return cond


ignore_loop_partition = tvm_thread_invariant


def tvm_access_ptr(ptype, data, offset, extent, rw_mask):
    whole = data.data
    bits = math.prod(whole.shape) * whole.dtype.bits * whole.dtype.lanes
    if ptype != whole.dtype:
        return T.access_ptr(T.view(whole, [bits // (ptype.bits * ptype.lanes)], ptype)[offset], rw_mask)
    return whole.access_ptr(rw_mask, offset=offset)


def ptx_cp_async_barrier(barrier_id):
    """The barrier's phase must outlast this thread's copies, as it does if they are complete."""
    T.ptx_commit_group()
    T.ptx_wait_group(0)


class op:
    class Op:
        get = str


_INTEGER_INTRINSICS = (
    "bitwise_and bitwise_not bitwise_or bitwise_xor clz if_then_else isnan popcount shift_left shift_right".split()
)


def call_intrin(dtype, func_name, *args, annotations=None):
    """Takes the mathematical functions, whose operands are those of their `T.` names."""
    primitives.require_hints(annotations)
    name = func_name.rpartition(".")[2]
    if name == "reinterpret":
        return T.reinterpret(*args, dtype)
    if not hasattr(T, name) or not (T.dtype(dtype).is_floating_point or name in _INTEGER_INTRINSICS):
        raise NotImplementedError(f'the intrinsic "{func_name}" is not supported')
    return T.cast(getattr(T, name)(*args), dtype)


def nextafter(x1, x2):
    bits = f"int{x1.dtype.bits}"
    towards = T.cast(x2, x1.dtype)
    step = T.cast(T.Select((x1 < towards) == (x1 > 0), 1, -1), bits)
    smallest = T.copysign(T.reinterpret(T.cast(1, bits), x1.dtype), towards)
    moved = T.Select(x1 == 0, smallest, T.reinterpret(T.reinterpret(x1, bits) + step, x1.dtype))
    return T.Select(T.isnan(x1), x1, T.Select(T.Or(T.isnan(towards), x1 == towards), towards, moved))
