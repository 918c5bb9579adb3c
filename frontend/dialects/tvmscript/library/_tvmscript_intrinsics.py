"""The expressions, statements and pointers of T that are built from others."""

import operator as _operator

import _tvmscript_primitives as _primitives
from _tvmscript_primitives import operate as _operate
from _tvmscript_primitives import refuse as _refuse
from tvm.script import tirx as _T

# Expressions, as the printer spells those that Python's operators would fold.

Add, Sub, Mul = _operator.add, _operator.sub, _operator.mul
EQ, NE, LT, LE, GT, GE = _operator.eq, _operator.ne, _operator.lt, _operator.le, _operator.gt, _operator.ge
Div, Mod, indexdiv, indexmod = _T.truncdiv, _T.truncmod, _T.floordiv, _T.floormod
BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot = _T.bitwise_and, _T.bitwise_or, _T.bitwise_xor, _T.bitwise_not
LShift, RShift = _T.shift_left, _T.shift_right
StringImm = str


def constexpr(value):
    """As an annotation it marks a compile-time parameter. Every Python value is one anyway."""
    return value


def const(value, dtype=None):
    return value if dtype is None else _T.cast(value, dtype)


def IntImm(dtype, value):
    return _T.cast(value, dtype)


FloatImm = IntImm


def fma(x, y, z, dtype=None):
    return x * y + z


def ldexp(x1, x2, dtype=None):
    return x1 * _T.exp2(_T.cast(x2, x1.dtype))


def nextafter(x1, x2, dtype=None):
    import tilelang.language

    return _primitives.map_lanes(tilelang.language.nextafter, x1, x2)


def logaddexp(a, b):
    return _T.log(_T.exp(a) + _T.exp(b))


def dp4a(vec1, vec2, acc=0, dtype=None):
    lanes = [[_T.cast(_T.Shuffle([vector], [lane]), "int32") for lane in range(4)] for vector in (vec1, vec2)]
    if all(vector.dtype in ("int8", "int8x4") for vector in (vec1, vec2)):
        return _operate("dp4a", _T.reinterpret("int32", vec1), _T.reinterpret("int32", vec2), _T.int32(acc))
    return sum((a * b for a, b in zip(*lanes, strict=True)), acc)


def q_multiply_shift(x, y, q, s, dtype=None):
    """x y 2^(s - q), rounded to the nearest integer and upwards at a tie."""
    down = _T.int64(q + _T.max(-s, 0))
    product = (_T.int64(x) << _T.int64(_T.max(s, 0))) * _T.int64(y)
    return _T.int32(product + (_T.int64(1) << down - 1) >> down)


def _vectors_among(operands):
    return [operand for operand in operands if not isinstance(operand, str)]


def vectorcombine(*operands, dtype=None):
    vectors = _vectors_among(operands)
    return _T.Shuffle(vectors, range(sum(_primitives.count_lanes(vector) for vector in vectors)))


def _half_of_vector(half):
    def take(*operands, dtype=None):
        vectors = _vectors_among(operands)
        count = _primitives.count_lanes(*vectors) // 2
        return _T.Shuffle(vectors, range(half * count, (half + 1) * count))

    return take


vectorlow, vectorhigh = _half_of_vector(0), _half_of_vector(1)


def get_active_lane_mask(*operands, dtype=None):
    *given, base, limit = operands
    return _T.Ramp(base, 1, _T.dtype(dtype or given[0]).lanes) < limit


def masked_load(*operands, dtype=None):
    buffer, *indices, mask = _vectors_among(operands)
    return _T.if_then_else(mask, buffer[indices], _T.cast(0, buffer.dtype))


def masked_store(buffer, value, *operands, dtype=None):
    value, *indices, mask = (_primitives.hold(each) for each in (value, *operands))

    def at(vector, lane):
        return _T.Shuffle([vector], [lane]) if _primitives.count_lanes(vector) > 1 else vector

    for lane in range(_primitives.count_lanes(mask)):
        with _T.If(at(mask, lane)), _T.Then():
            buffer[[at(index, lane) for index in indices]] = at(value, lane)


def undef(dtype="int32"):
    return _T.cast(0, dtype)


# Statements and annotations.


def _same(value=None, *hints, **more_hints):
    return value


evaluate = target = ignore_loop_partition = _same
Optional = meta_class = _same


def type_annotation(dtype):
    return dtype


def func_name(name):
    pass


func_ret = func_name


def hint(message="", **attrs):
    return _T.attr({})


def Range(begin, end):
    return begin, end


def assume(cond, dtype=None):
    _operate("assume", cond)


def static_assert(x, message=""):
    if not x:
        _refuse(f"the static assertion fails: {message}")


def buffer_store(buffer, value, indices):
    buffer[indices] = value


def BufferLoad(buffer, indices):
    return buffer[indices]


def alloc_scalar(dtype="float32", scope="global", annotations=None):
    return _primitives.variable(_T.decl_buffer(1, dtype, scope=scope, annotations=annotations)[0])


def local_scalar(dtype="float32", init=None, name=None, annotations=None):
    buffer = _T.decl_buffer(1, dtype, scope="local", annotations=annotations)
    if init is not None:
        buffer[0] = init
    return _primitives.variable(buffer[0])


def shared_scalar(dtype="float32", annotations=None):
    return alloc_scalar(dtype, "shared", annotations)


def decl_scalar(dtype, data, scope, elem_offset=None, byte_offset=None, layout=None):
    buffer = _T.decl_buffer(1, dtype, data, elem_offset=elem_offset, byte_offset=byte_offset, layout=layout)
    return _primitives.variable(buffer[0])


def tvm_thread_invariant(cond, dtype=None):
    """What all threads load from one place is known to be the same, so barriers may stand under it."""
    if isinstance(cond, bool) or not _primitives.in_kernel():
        return cond
    agreed = _T.alloc_shared(1, cond.dtype)
    agreed[0] = cond
    return _primitives.hold(agreed[0])


def thread_return(dtype=None):
    _operate("thread_return")


# Pointers.


def tvm_access_ptr(ptype, data, offset, extent, rw_mask, dtype=None):
    return _primitives.pointer(data, ptype) + offset * _T.dtype(ptype).lanes


def handle_add_byte_offset(handle, offset, dtype=None):
    return _primitives.pointer(_primitives.pointer(handle, "uint8") + offset, None if dtype == "handle" else dtype)


def ptr_byte_offset(data, byte_offset, dtype):
    return handle_add_byte_offset(data, byte_offset, dtype)
