# what: A copy stops at the end of its destination's slice, whether that is constant, loaded, or empty.
import tilelang.language as T

Rows = T.Tensor((48, 32), T.float32)


@T.prim_func
def main(A: T.Tensor((16, 32), T.float32), Ends: T.Tensor((3,), T.int32), Fixed: Rows, Ragged: Rows, Sums: Rows,
         Staged: Rows, Single: T.Tensor((3, 4), T.float32)):
    with T.Kernel(3, threads=64) as block:
        shared = T.alloc_shared((16, 32), T.float32)
        other = T.alloc_shared((16, 32), T.float32)
        held = T.alloc_fragment((16, 32), T.float32)
        one = T.alloc_fragment((1,), T.float32)
        start, end = block * 16, Ends[block]
        T.copy(A, shared)
        T.copy(A, held)
        T.copy(shared, Fixed[start : start + 10, 0:7])
        T.copy(held, Ragged[start:end, :])
        T.atomic_add(Sums[start:end, 0:20], held)
        T.clear(other)
        T.copy(held, other[2 : 2 + end - start, :])
        T.copy(other, Staged[start, 0])
        T.fill(one, 7)
        T.copy(one, Single[block, 0 : T.min(end - start, 3)])


def expect(np, rng):
    a = rng.integers(1, 9, (16, 32)).astype(np.float32)
    counts = [5, 0, 13]
    inputs = {name: np.zeros((48, 32), np.float32) for name in ("Fixed", "Ragged", "Sums", "Staged")}
    inputs["Single"] = np.zeros((3, 4), np.float32)
    outputs = {name: array.copy() for name, array in inputs.items()}
    for block, count in enumerate(counts):
        start = block * 16
        outputs["Fixed"][start : start + 10, :7] = a[:10, :7]
        outputs["Ragged"][start : start + count] = a[:count]
        outputs["Sums"][start : start + count, :20] = a[:count, :20]
        outputs["Staged"][start + 2 : start + 2 + count] = a[:count]
        outputs["Single"][block, 0] = 7 if count else 0
    return {"A": a, "Ends": np.array(counts, np.int32) + np.arange(0, 48, 16, dtype=np.int32), **inputs}, outputs
