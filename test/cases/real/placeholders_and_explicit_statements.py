# what: a placeholder is a dynamic size until T.let or T.Let binds it; T.bind and T.While
import tilelang.language as T

n = T.int32()


@T.prim_func
def main(A: T.Tensor((n,), "int32"), B: T.Tensor((4, 32), "int32")):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        for k in T.serial(2):
            start = T.int32()
            T.let(start, k * 32 + 1)
            T.copy(A[start], B[k, :])
        x = T.int32()
        B[2, me] = T.Let(x * x, where={x: A[me]}) + T.bind(n + me)
        count = T.alloc_var("int32")
        with T.While(count * count < A[me]):
            count += 1
        B[3, me] = count


def expect(np, rng):
    a = rng.integers(0, 99, 70, dtype=np.int32)
    rows = [a[1:33], a[33:65], a[:32] ** 2 + 70 + np.arange(32), np.ceil(np.sqrt(a[:32]))]
    return {"A": a}, {"B": np.array(rows).astype(np.int32)}
