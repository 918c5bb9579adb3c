"""What single threads do: bit tricks, packed arithmetic and wide accesses."""

import _tilelang_primitives as primitives
import tilelang.language as T
from _tilelang_elements import read, snapshot, write


def dp4a(A, B, C):
    if read(A).dtype != T.int8 or read(B).dtype != T.int8 or read(C).dtype != T.int32:
        raise TypeError("T.dp4a adds products of int8 elements to an int32")
    a, b = (T.reinterpret(T.int8x4(*[read(bytes_, lane) for lane in range(4)]), T.int32) for bytes_ in (A, B))
    write(C, [], primitives.dp4a(a, b, read(C)))


def __ldg(load_or_buf, index=None):
    return load_or_buf if index is None else load_or_buf[index]


def __ffs(value):
    dtype = T.uint64 if getattr(value, "dtype", T.int32).bits == 64 else T.uint32
    value = snapshot(T.cast(value, dtype))
    return dtype.bits - T.clz(value & (~value + dtype(1)))


@T.macro
def __fns(mask, base, offset):
    found = T.alloc_var(T.uint32, init=0xFFFFFFFF)
    remaining = T.alloc_var(T.int32, init=T.max(T.abs(offset), 1))
    for step in T.serial(T.if_then_else(offset == 0, 1, 32)):
        position = T.int32(base) + T.if_then_else(offset < 0, -step, step)
        if 0 <= position < 32 and T.uint32(mask) >> T.uint32(position) & 1:
            remaining -= 1
            if remaining == 0:
                found = position
    return found


def ldexp(x1, x2):
    return T.cast(T.float64(x1) * T.exp2(T.float64(x2)), x1.dtype)


def ieee_frsqrt(x):
    if x.dtype != T.float32:
        raise TypeError(f"T.ieee_frsqrt takes float32, not {x.dtype}")
    return T.float32(T.ieee_frcp(T.ieee_fsqrt(T.float64(x))))


def _on_pairs(operation):
    def apply(x, y=None, z=None):
        operands = [operand for operand in (x, y, z) if operand is not None]
        for operand in operands:
            if operand.dtype.lanes != 2 or not operand.dtype.is_floating_point or operand.dtype != operands[0].dtype:
                raise TypeError(f"the operands must be pairs of one floating type, not {operand.dtype}")
        return operands[0].dtype(*[operation(*[T.extract_lane(pair, lane) for pair in operands]) for lane in range(2)])

    return apply


add2 = _on_pairs(lambda x, y: x + y)
sub2 = _on_pairs(lambda x, y: x - y)
mul2 = _on_pairs(lambda x, y: x * y)
fma2 = _on_pairs(T.ieee_fmaf)
max2 = _on_pairs(T.max)
min2 = _on_pairs(T.min)
abs2 = _on_pairs(T.abs)
fadd2 = fadd_f32x2 = add2
fmul2 = fmul_f32x2 = mul2
fma_f32x2 = fma2


def clamp_symmetric(x, limit):
    x, bound = snapshot(x), snapshot(T.cast(limit, x.dtype))
    if x.dtype.lanes > 1:
        return x.dtype(*[clamp_symmetric(T.extract_lane(x, i), T.extract_lane(bound, i)) for i in range(x.dtype.lanes)])
    return T.Select(T.Or(T.isnan(x), T.isnan(bound)), x + bound, T.copysign(T.min(T.abs(x), bound), x))


def _words(bits):
    return T.uint32 if bits == 32 else T.dtype(f"uint32x{bits // 32}")


def _lanes(place, bits):
    width = read(place).dtype.bits
    if bits % width:
        raise TypeError(f"{bits} bits are not whole elements of {read(place).dtype}")
    return T.alloc_local((bits // width,), read(place).dtype)


def _loader(bits):
    @T.macro
    def load(src, pred=None):
        held = _lanes(src, bits)
        T.clear(held)
        if pred is None or pred:
            for lane in T.vectorized(held.shape[0]):
                held[lane] = read(src, lane)
        return T.reinterpret(held[:], _words(bits))

    return load


def _storer(bits):
    @T.macro
    def store(dst, value, pred=None):
        held = _lanes(dst, bits)
        count = held.shape[0]
        words = T.uint32(value) if isinstance(value, int) else value
        held[:] = T.reinterpret(words, held.dtype if count == 1 else f"{held.dtype}x{count}")
        if pred is None or pred:
            for lane in T.vectorized(count):
                write(dst, [lane], held[lane])

    return store


ldg32, ldg64, ldg128, ldg256 = (_loader(bits) for bits in (32, 64, 128, 256))
stg32, stg64, stg128, stg256 = (_storer(bits) for bits in (32, 64, 128, 256))
lds32, lds64, lds128 = ldg32, ldg64, ldg128
sts32, sts64, sts128 = stg32, stg64, stg128


def tvm_storage_sync(storage_scope):
    if storage_scope == "warp":
        T.sync_warp()
    elif storage_scope.startswith("shared"):
        T.sync_threads()
    else:
        raise NotImplementedError(f'T.tvm_storage_sync("{storage_scope}") is not supported')


def _with_mask_first(shuffle):
    return lambda mask, value, lane, width, warp_size: shuffle(value, lane, width, mask)


tvm_warp_shuffle = _with_mask_first(T.shfl_sync)
tvm_warp_shuffle_up = _with_mask_first(T.shfl_up)
tvm_warp_shuffle_down = _with_mask_first(T.shfl_down)


def tvm_warp_activemask():
    return T.uint32(T.activemask())
