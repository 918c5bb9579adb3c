# Literals, promotion and the functions on numbers.
# RUN: %python %S/Inputs/each_function.py %s | FileCheck %s
import tilelang.language as T
from tvm import tirx

Halves = T.Tensor((8,), T.float16)
Ints = T.Tensor((8,), T.int32)


@T.prim_func
def promotion(h: T.float16, b: T.bfloat16, i: T.int32, u: T.uint32, byte: T.uint8, wide: T.int64, e: T.float8_e4m3):
    with T.Kernel(1):
        half_by_literal = h * 0.5
        half_by_integer = h * 2
        half_by_bfloat = h * b
        half_by_wide = h * wide
        bfloat_by_fp8 = b * e
        fp8_by_fp8 = e * e
        shifted = byte >> 4
        bytes_ = byte + byte
        mixed_signs = i + u
        large = i + 2**40
        counted = (i < 1) + (i > 2)
        precise = T.Cast("float64", i) * 0.1
        typed: T.float16 = i
    # CHECK-LABEL: == promotion: accepted
    # CHECK:      half_by_literal: float32 = cast(float32, h) * 0.5
    # CHECK-NEXT: half_by_integer: float16 = h * float16(2.0)
    # CHECK-NEXT: half_by_bfloat: float16 = h * cast(float16, b)
    # CHECK-NEXT: half_by_wide: float16 = h * cast(float16, wide)
    # CHECK-NEXT: bfloat_by_fp8: bfloat16 = b * cast(bfloat16, e)
    # CHECK-NEXT: fp8_by_fp8: float8_e4m3fn = cast(float8_e4m3fn, cast(float32, e) * cast(float32, e))
    # CHECK-NEXT: shifted: uint8 = cast(uint8, cast(int32, byte) >> 4)
    # CHECK-NEXT: bytes_: uint8 = cast(uint8, cast(int32, byte) + cast(int32, byte))
    # CHECK-NEXT: mixed_signs: uint32 = cast(uint32, i) + u
    # CHECK-NEXT: large: int64 = cast(int64, i) + int64(1099511627776)
    # CHECK-NEXT: counted: int32 = cast(int32, i < 1) + cast(int32, 2 < i)
    # CHECK-NEXT: precise: float64 = cast(float64, i) * float64(0.1)
    # CHECK-NEXT: typed: float16 = cast(float16, i)


@T.prim_func
def division(A: Ints, i: T.int32, x: T.float32):
    with T.Kernel(1):
        A[0] = i // -4 + i % 3
        A[1] = T.truncdiv(i, 4) + T.truncmod(i, 3)
        A[2] = T.ceildiv(i, 8)
        A[3] = T.ceildiv(2**31 - 1, 1024)
        A[4] = x / 2
        A[5] = i**3
    # CHECK-LABEL: == division: accepted
    # CHECK:      A[0] = i // -4 + i % 3
    # CHECK-NEXT: A[1] = i / 4 + mod(i, 3)
    # CHECK-NEXT: A[2] = (i + 7) // 8
    # CHECK-NEXT: A[3] = 2097152
    # CHECK-NEXT: A[4] = cast(int32, x / 2.0)
    # CHECK-NEXT: A[5] = i * i * i


@T.prim_func
def functions(A: Halves, i: T.int32, x: T.float32):
    with T.Kernel(1):
        to_even = T.round(x)
        away = T.round(x, "ties-away-from-zero")
        root = T.sqrt(i)
        squashed = T.sigmoid(A[0])
        bounded = T.clamp(x, min_val=0, max_val=1)
        least = max(x, T.min_value(T.float16))
        down = T.ieee_sub(x, 1, "rd")
        bits = T.reinterpret(x, T.uint32) & tirx.const(255, "uint32")
        old_order = T.reinterpret("int32", x)
        either = T.Select(T.Or(i == 1, T.isnan(x)), A[1], 0)
        truth = x.astype("bool")
    # CHECK-LABEL: == functions: accepted
    # CHECK:      to_even: float32 = nearbyint(x)
    # CHECK-NEXT: away: float32 = round(x)
    # CHECK-NEXT: root: float32 = sqrt(cast(float32, i))
    # CHECK-NEXT: squashed: float16 = float16(1.0) / (float16(1.0) + exp(-A[0]))
    # CHECK-NEXT: bounded: float32 = min(max(x, 0.0), 1.0)
    # CHECK-NEXT: least: float32 = max(x, cast(float32, float16(-65504.0)))
    # CHECK-NEXT: down: float32 = ieee_add(x, -1.0, 3)
    # CHECK-NEXT: bits: uint32 = reinterpret(uint32, x) & uint32(255)
    # CHECK-NEXT: old_order: int32 = reinterpret(int32, x)
    # CHECK-NEXT: either: float16 = select(i == 1 or isnan(x), A[1], float16(0.0))
    # CHECK-NEXT: truth: bool = x != 0.0


@T.prim_func
def dtypes(A: Ints):
    assert T.float16 == "float16" and T.half == T.dtype("float16") and {"int8": 1}[T.int8] == 1
    assert A.dtype.bits == 32 and T.bfloat16.bytes == 2 and A.shape == [8]
    assert f"{T.uint8}" == "uint8" and "float" in T.bfloat16 and T.uint8.startswith("u")
    with T.Kernel(1):
        A[0] = T.max_value("int8") + T.min_value("uint16")
    # CHECK-LABEL: == dtypes: accepted
    # CHECK:      A[0] = 127


@T.prim_func
def negative_indices(A: Ints, B: Ints):
    with T.Kernel(1):
        for i in T.serial(4):
            B[i] = A[-1] + A[-1 - i] + A[i - 1] + A[B[0]]
        T.copy(A[-4:-1], B[:3])
    # CHECK-LABEL: == negative_indices: accepted
    # CHECK:      for i in range(4):
    # CHECK-NEXT:     B[i] = A[7] + A[-1 - i + 8] + A[i - 1] + A[B[0]]
    # CHECK-NEXT: copy(A[4:+3], B[0:+3])
