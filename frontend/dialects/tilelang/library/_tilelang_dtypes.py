"""Questions about element types."""

import enum

import tilelang.language as T


class DataTypeCode(enum.IntEnum):
    INT = T.int32.type_code
    UINT = T.uint32.type_code
    FLOAT = T.float32.type_code
    HANDLE = T.handle.type_code
    BFLOAT = T.bfloat16.type_code
    BOOL = T.bool.type_code
    Float8E3M4 = T.float8_e3m4.type_code
    Float8E4M3 = T.float8_e4m3.type_code
    Float8E4M3B11FNUZ = T.float8_e4m3b11fnuz.type_code
    Float8E4M3FN = T.float8_e4m3fn.type_code
    Float8E4M3FNUZ = T.float8_e4m3fnuz.type_code
    Float8E5M2 = T.float8_e5m2.type_code
    Float8E5M2FNUZ = T.float8_e5m2fnuz.type_code
    Float8E8M0FNU = T.float8_e8m0fnu.type_code
    Float6E2M3FN = T.float6_e2m3fn.type_code
    Float6E3M2FN = T.float6_e3m2fn.type_code
    Float4E2M1FN = T.float4_e2m1fn.type_code


def get_tvm_dtype(value):
    return T.dtype(value)


def is_float4(value):
    return T.dtype(value).is_float4()


def is_float4_e2m1fn(value):
    return T.dtype(value).is_float4_e2m1fn()


def is_float4_e2m1_unpacked(value):
    return T.dtype(value).is_float4_e2m1_unpacked()


def is_f8f6f4_family(value):
    return T.dtype(value).startswith(("float4_", "float6_", "float8_"))


def type_annotation(dtype):
    return T.dtype(dtype)
