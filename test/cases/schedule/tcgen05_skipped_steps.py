# what: two accumulators in a loop that skips steps by a mask; a tile with no step at all keeps its zeros
# arch: sm_100a
# args: --keep-tiles
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((768, 192), "int8"), Gate: T.Tensor((32, 192), "int8"), Up: T.Tensor((192, 32), "int8"),
         Mask: T.Tensor((3, 3), "int32"), C: T.Tensor((768, 32), "int32")):
    with T.Kernel(threads=256):
        a = T.alloc_shared((256, 64), "int8")
        gate = T.alloc_shared((32, 64), "int8")
        up = T.alloc_shared((64, 32), "int8")
        left = T.alloc_fragment((256, 32), "int32")
        right = T.alloc_fragment((256, 32), "int32")
        for row in range(3):
            T.clear(left)
            T.clear(right)
            for k in T.Pipelined(3, num_stages=2):
                if Mask[row, k] != 0:
                    T.copy(A[row * 256, k * 64], a)
                    T.copy(Gate[0, k * 64], gate)
                    T.gemm(a, gate, left, transpose_B=True)
                    T.copy(Up[k * 64, 0], up)
                    T.gemm(a, up, right)
            for i, j in T.Parallel(256, 32):
                C[row * 256 + i, j] = left[i, j] * right[i, j] + 1


def expect(np, rng):
    a, gate, up = (rng.integers(-9, 9, shape).astype(np.int8) for shape in ((768, 192), (32, 192), (192, 32)))
    mask = np.array([[0, 1, 1], [1, 0, 1], [0, 0, 0]], np.int32)
    kept = a * np.kron(mask, np.ones((256, 64), np.int32))
    return {"A": a, "Gate": gate, "Up": up, "Mask": mask}, {"C": (kept @ gate.T * (kept @ up) + 1).astype(np.int32)}
