# what: a pointer parameter becomes a tensor, and a pipelined product reads tensors through a table of addresses
import tilelang.language as T


@T.prim_func
def grouped(a: T.ptr, B: T.Tensor((2, 72, 64), T.float16), c: T.ptr, rows: T.int32):
    A = T.make_tensor(a, (rows, 72), T.float16)
    C = T.make_tensor(c, (2, rows, 64), T.float32)
    table = T.alloc_global((2, 2), T.ptr)
    with T.Kernel(2, threads=1) as group:
        table[group, 0] = T.reinterpret(T.address_of(B[1 - group, 0, 0]), T.int64)
        table[group, 1] = T.reinterpret(T.address_of(C[group, 0, 0]), T.int64)
    with T.Kernel(2, threads=128) as group:
        weights = T.make_tensor(table[group, 0], (72, 64), T.float16)
        result = T.make_tensor(table[group, 1], (rows, 64), T.float32)
        left = T.alloc_shared((64, 32), T.float16)
        right = T.alloc_shared((32, 64), T.float16)
        total = T.alloc_fragment((64, 64), T.float32)
        T.clear(total)
        for k in T.Pipelined(3, num_stages=2):
            T.copy(A[0, k * 32], left)
            T.copy(weights[k * 32, 0], right)
            T.gemm(left, right, total)
        T.copy(total, result[0, 0])


def expect(np, rng):
    a = rng.integers(-4, 5, (50, 72)).astype(np.float16)
    b = rng.integers(-4, 5, (2, 72, 64)).astype(np.float16)
    return {"a": a, "B": b, "rows": 50}, {"c": a.astype(np.float32) @ b[::-1].astype(np.float32)}
