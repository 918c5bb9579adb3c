# what: a short loop loads, and calls an imported function that counts its calls
import tilelang.language as T

SOURCE = "__device__ int weigh(int value, int* calls) { return value * ++*calls; }"


@T.prim_func
def main(A: T.Tensor((8, 32), T.int32), B: T.Tensor((8, 32), T.int32)):
    with T.Kernel(1, threads=32):
        T.import_source(SOURCE)
        calls = T.alloc_local((1,), T.int32)
        tx = T.get_thread_binding()
        calls[0] = 0
        for row in T.serial(8):
            B[row, tx] = T.call_extern("int32", "weigh", A[row, tx], T.access_ptr(calls, "rw"))


def expect(np, rng):
    a = rng.integers(-99, 99, (8, 32), dtype=np.int32)
    return {"A": a}, {"B": a * np.arange(1, 9, dtype=np.int32)[:, None]}
