# what: fetches whose origins come from variables that a search sets and the loop moves
# args: --limit num_sms=2
import tilelang.language as T


@T.prim_func
def grouped(A: T.Tensor((256, 192), T.float16), B: T.Tensor((2, 256, 128), T.float16),
            Starts: T.Tensor((2,), T.int32), C: T.Tensor((256, 128), T.float32)):
    with T.Kernel(4, 2, threads=128) as (row, col):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((64, 64), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        group = T.alloc_var(T.int32)
        depth = T.alloc_var(T.int32)
        for each in range(2):
            if row * 64 >= Starts[each]:
                group = each
        T.clear(c)
        for step in T.Pipelined(3, num_stages=3):
            T.copy(B[group, depth * 64, col * 64], b)
            T.copy(A[row * 64, depth * 64], a)
            T.gemm(a, b, c)
            depth += 1
        depth = 0
        for step in T.Pipelined(3, num_stages=3):
            x = T.alloc_shared((64, 64), T.float16)
            y = T.alloc_shared((64, 64), T.float16)
            T.copy(A[row * 64, depth * 64], x)
            depth += 1
            T.copy(B[group, depth * 64, col * 64], y)
            T.gemm(x, y, c)
        T.copy(c, C[row * 64, col * 64])


def expect(np, rng):
    a, b = (rng.integers(-2, 3, shape).astype(np.float32) for shape in ((256, 192), (2, 256, 128)))
    both = b[:, :192] + b[:, 64:]
    inputs = {"A": a.astype(np.float16), "B": b.astype(np.float16), "Starts": np.array([0, 64], np.int32)}
    return inputs, {"C": np.concatenate([a[:64] @ both[0], a[64:] @ both[1]])}
