# what: roles in one pipelined loop are merged only where the order of the source is one that their waits allow
# arch: sm_90a
import tilelang.language as T


@T.macro
def load(A, B, a, b, k, full, empty):
    with T.ws(1):
        T.barrier_wait(empty, (k + 1) % 2)
        T.tma_copy(A[0, k * 64], a, barrier=full)
        T.tma_copy(B[k * 64, 0], b, barrier=full)
        T.barrier_arrive(full)


@T.macro
def multiply(a, b, c, k, full, empty):
    with T.ws(0):
        T.barrier_wait(full, k % 2)
        T.gemm(a, b, c)
        T.barrier_arrive(empty)


@T.macro
def product(A, B, C, index, loads_first):
    with T.Kernel(1, threads=256):
        a, b = T.alloc_shared((64, 64), "float16"), T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        full, empty = T.alloc_barrier(arrive_count=128), T.alloc_barrier(arrive_count=128)
        with T.ws(0):
            T.clear(c)
        for k in T.Pipelined(5, num_stages=2):
            if loads_first:
                load(A, B, a, b, k, full, empty)
            multiply(a, b, c, k, full, empty)
            if not loads_first:
                load(A, B, a, b, k, full, empty)
        with T.ws(0):
            T.copy(c, C[index, :, :])


@T.prim_func
def main(A: T.Tensor((60, 304), "float16"), B: T.Tensor((304, 64), "float16"), C: T.Tensor((2, 64, 64), "float32")):
    product(A, B, C, 0, True)
    product(A, B, C, 1, False)


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((60, 304), (304, 64)))
    c = np.zeros((2, 64, 64), np.float32)
    c[:, :60] = a.astype(np.float32) @ b.astype(np.float32)
    return {"A": a, "B": b}, {"C": c}
