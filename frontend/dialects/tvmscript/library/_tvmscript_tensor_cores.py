"""The wmma and mma intrinsics, on ldmatrix and mma.sync.m16n8.

An operand in registers is made of cores: 8 rows or columns of the product by 16 bytes of k, of which each lane holds
one word. A wmma fragment keeps each lane's words together, in the order that mma.sync takes them. A product of 8 rows
is done transposed, so A and B swap their roles.
"""

from _mma import factor_core, factor_place, matrix_type, require_mma, sum_place
from _tvmscript_primitives import (
    capability,
    lane,
    move_elements,
    operate,
    pointer,
    read_registers,
    refuse,
    write_registers,
)
from tvm.script import tirx as T


def _words(count):
    return "uint32" if count == 1 else f"uint32x{count}"


def _multiply(a_type, b_type, cores, a, b, c, d):
    """d = a b + c for one 16x8 tile, over one or two cores of k."""
    if d.dtype != c.dtype:
        refuse(f"tensor cores do not add {c.dtype} into {d.dtype}")
    require_mma(a_type, b_type, c.dtype, 16 * (cores if capability() >= 80 else 1))
    if cores == 2 and capability() < 80:
        _multiply(a_type, b_type, 1, a, b, c, d)
        return _multiply(a_type, b_type, 1, a + 8 // a.dtype.bytes, b + 4 // b.dtype.bytes, d, d)
    operands = read_registers(a, _words(2 * cores)), read_registers(b, _words(cores))
    return write_registers(d, operate("mma", a_type, b_type, *operands, read_registers(c, f"{c.dtype}x4")))


def _load_cores(target, row, count, transposed):
    write_registers(target, operate("ldmatrix", row, int(transposed), dtype=_words(count)))


class _Fragment:
    def __init__(self, data, index, shape=None):
        data = pointer(data)
        if not data.scope().startswith("wmma."):
            refuse(f'a fragment must be in a wmma scope, not in "{data.scope()}"')
        if shape is not None:
            data.matrix_shape = tuple(int(extent) for extent in shape)
        if data.matrix_shape is None:
            refuse("this fragment has been neither loaded nor filled")
        m, n, k = self.shape = data.matrix_shape
        if self.shape not in ((16, 16, 16), (32, 8, 16), (8, 32, 16), (16, 16, 8)):
            refuse(f"wmma of the shape {m}x{n}x{k} is not supported")
        self.kind, self.dtype = data.scope()[-1], data.dtype
        self.is_swapped = m == 8
        self.rows, self.columns = (n, m) if self.is_swapped else (m, n)
        size = {"a": m * k, "b": n * k}.get(self.kind, m * n)
        self.count = size // 32
        self.own = data + (index * size + lane() * self.count)
        self.per_word = max(4 // self.dtype.bytes, 1)
        self.depth = k * self.dtype.bytes // 16

    def core(self, index):
        """The first row or column, and the first k, of an operand's core."""
        is_a = (self.kind == "a") != self.is_swapped
        band, index = divmod(index, 2 * self.depth) if is_a else (0, index)
        outer, k = factor_core(is_a, index, self.depth)
        return (band * 2 + outer) * 8, k * 4 * self.per_word

    def load_operand(self, source, stride, is_k_major):
        cores = self.count // self.per_word
        if source.scope().startswith("shared") and (is_k_major or self.dtype.bits == 16):
            count = min(cores, 4)
            for first in range(0, cores, count):
                outer, k = self.core(first + lane() // 8 % count)
                row = (outer + lane() % 8) * stride + k if is_k_major else (k + lane() % 8) * stride + outer
                _load_cores(self.own + first * self.per_word, source + row, count, not is_k_major)
            return
        for index in range(cores):
            outer, k = self.core(index)
            across, along = factor_place(lane(), self.per_word)
            outer, k, target = outer + across, k + along, self.own + index * self.per_word
            if is_k_major:
                move_elements(source + (outer * stride + k), target, self.per_word)
                continue
            for step in range(self.per_word):
                target[step] = source[(k + step) * stride + outer]

    def runs_of_sums(self, memory, stride, is_row_major):
        """Each run of an accumulator that is contiguous in memory: its registers, its place and its length."""
        along_rows = is_row_major != self.is_swapped
        length = 2 if along_rows else 1
        for slot in range(0, self.count, length):
            band, within = divmod(slot, self.columns // 2)
            row, column = sum_place(lane(), within)
            row += band * 16
            yield self.own + slot, memory + (row * stride + column if along_rows else column * stride + row), length


def _is_row_major(layout):
    if layout not in ("row_major", "col_major"):
        refuse(f'the layout must be "row_major" or "col_major", not "{layout}"')
    return layout == "row_major"


def _memory_of(fragment, address):
    address = pointer(address)
    if address.dtype != fragment.dtype:
        refuse(f"the fragment holds {fragment.dtype}, and the memory {address.dtype}")
    return address


def tvm_fill_fragment(fragment, m, n, k, index, value, dtype=None):
    fragment = _Fragment(fragment, index, (m, n, k))
    for slot in range(fragment.count):
        fragment.own[slot] = value


def tvm_load_matrix_sync(fragment, m, n, k, index, buffer_ptr, stride, layout, dtype=None):
    fragment = _Fragment(fragment, index, (m, n, k))
    source = _memory_of(fragment, buffer_ptr)
    if fragment.kind in "ab":
        fragment.load_operand(source, stride, _is_row_major(layout) == (fragment.kind == "a"))
        return
    for registers, place, length in fragment.runs_of_sums(source, stride, _is_row_major(layout)):
        move_elements(place, registers, length)


def tvm_store_matrix_sync(fragment, m, n, k, index, buffer_ptr, stride, layout, dtype=None):
    fragment = _Fragment(fragment, index, (m, n, k))
    if fragment.kind in "ab":
        refuse("only an accumulator can be stored")
    target = _memory_of(fragment, buffer_ptr)
    for registers, place, length in fragment.runs_of_sums(target, stride, _is_row_major(layout)):
        move_elements(registers, place, length)


def tvm_mma_sync(fragment_d, index_d, fragment_a, index_a, fragment_b, index_b, fragment_c, index_c, dtype=None):
    a, b, c = _Fragment(fragment_a, index_a), _Fragment(fragment_b, index_b), _Fragment(fragment_c, index_c)
    d = _Fragment(fragment_d, index_d, c.shape)
    if a.kind + b.kind + c.kind + d.kind != "abrr" or not a.shape == b.shape == c.shape:
        refuse("T.tvm_mma_sync takes an accumulator, a matrix_a, a matrix_b and an accumulator, all of one shape")
    if c.is_swapped:
        a, b = b, a
    if a.depth not in (1, 2):
        refuse(f"wmma of {a.dtype} has no depth of {a.shape[2]}")
    for index in range(c.count // 4):
        band, tile = divmod(index, c.columns // 8)
        factors = a.own + band * 2 * a.depth * a.per_word, b.own + tile * b.depth * b.per_word
        _multiply(a.dtype, b.dtype, a.depth, *factors, c.own + index * 4, d.own + index * 4)


def _without_dtype(operands, count):
    """The printer puts the call's own dtype first."""
    if len(operands) not in (count, count + 1):
        refuse(f"this takes {count} operands, not {len(operands)}")
    return operands[-count:]


def _registers(data, offset):
    data = pointer(data)
    if data.scope().startswith("m16n8k8."):
        # The offset counts a lane's own registers, of which each tile has this many.
        run = 4 if data.scope().endswith("C") else 8
        return data + (offset // run * run * 32 + lane() * run + offset % run)
    if data.scope() not in ("local", "warp"):
        refuse(f'this operand must be in the scope "local" or "warp", not "{data.scope()}"')
    return data + offset


def _multiply_eight_rows(a_type, b_type, a, b, c):
    """As the upper half of a product of sixteen."""
    rows, sums = T.alloc_local(2, "uint32"), T.alloc_local(4, "int32")
    rows[0], rows[1] = read_registers(a, "uint32"), 0
    for slot in range(4):
        sums[slot] = c[slot] if slot < 2 else 0
    _multiply(a_type, b_type, 1, pointer(rows), b, pointer(sums), pointer(sums))
    c[0], c[1] = sums[0], sums[1]


def _widened(registers, dtype, words):
    """Each word of 4-bit integers as two of bytes: first all the even elements, and then the odd ones.

    That shuffles k alike in both operands, so the sums stay the same.
    """
    wide = T.alloc_local(2 * words, "uint32")
    for half in range(2):
        for word in range(words):
            nibbles = read_registers(pointer(registers, "uint32") + word, "uint32") >> 4 * half & 0x0F0F0F0F
            wide[half * words + word] = nibbles | (nibbles & 0x08080808) * 0x1E if dtype == "int4" else nibbles
    return pointer(wide, "uint8")


def _multiply_nibbles(shape, a_type, b_type, a, b, c):
    a_words, b_words = {"m8n8k32": (1, 1), "m16n8k32": (2, 1), "m16n8k64": (4, 2)}[shape]
    a, b = _widened(a, a_type, a_words), _widened(b, b_type, b_words)
    types = a_type.replace("4", "8"), b_type.replace("4", "8")
    for half in range(2):
        factors = a + half * a_words * 4, b + half * b_words * 4
        if a_words == 1:
            _multiply_eight_rows(*types, *factors, c)
        else:
            _multiply(*types, b_words, *factors, c, c)


def ptx_mma(*operands, dtype=None):
    shape, a_layout, b_layout, *types, a, a_index, b, b_index, c, c_index, saturate = _without_dtype(operands, 13)
    a_type, b_type, c_type = map(matrix_type, types)
    if (shape, a_layout, b_layout, c_type) == ("m8n8k16", "row", "col", "int32") and not saturate:
        return _multiply_eight_rows(
            a_type, b_type, _registers(a, a_index), _registers(b, b_index), _registers(c, c_index)
        )
    is_of_nibbles = {a_type, b_type} <= {"int4", "uint4"} and shape in ("m8n8k32", "m16n8k32", "m16n8k64")
    if is_of_nibbles and (a_layout, b_layout, c_type) == ("row", "col", "int32") and not saturate:
        return _multiply_nibbles(
            shape, a_type, b_type, _registers(a, a_index), _registers(b, b_index), _registers(c, c_index)
        )
    known = {f"m16n8k{cores * 128 // T.dtype(a_type).bits}": cores for cores in (1, 2)}
    if shape not in known or (a_layout, b_layout) != ("row", "col"):
        refuse(f"mma.{shape}.{a_layout}.{b_layout} on {a_type} is not supported")
    if saturate:
        refuse("a saturating mma is not supported")
    sums = pointer(_registers(c, c_index), c_type)
    _multiply(a_type, b_type, known[shape], _registers(a, a_index), _registers(b, b_index), sums, sums)


def ptx_ldmatrix(*operands, dtype=None):
    transposed, count, _, target, target_offset, source, source_offset = _without_dtype(operands, 7)
    target, source = _registers(target, target_offset), pointer(source)
    if not source.scope().startswith("shared") or count not in (1, 2, 4):
        refuse("ldmatrix loads 1, 2 or 4 matrices from shared memory")
    if not transposed or target.dtype.bits != 8:
        _load_cores(target, source + source_offset, int(count), bool(transposed))
        return
    # The instruction cannot transpose bytes. The offset is then the stride of a 32x16 tile.
    for slot in range(16):
        (outer, k), (across, along) = factor_core(False, slot // 4, 2), factor_place(lane(), 4)
        target[slot] = source[(k * 16 + along + slot % 4) * source_offset + outer * 8 + across]


def _own(data, offset, count):
    """An offset into a warp's buffer is that of its first lane."""
    registers = _registers(data, offset)
    return registers + lane() * count if registers.scope() == "warp" else registers


def mma_fill(*operands, dtype=None):
    count, data, offset = _without_dtype(operands, 3)
    for slot in range(count):
        _own(data, offset, count)[slot] = 0


def mma_store(*operands, dtype=None):
    m, n, target, data, offset, stride = _without_dtype(operands, 6)
    if (int(m), int(n)) != (16, 16):
        refuse("T.mma_store stores a tile of 16x16")
    for slot in range(8):
        row, column = sum_place(lane(), slot)
        pointer(target)[row * stride + column] = _own(data, offset, 8)[slot]
