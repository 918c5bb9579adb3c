# what: a cp.async from outside the tensor gives the safe value, and zeros where its predicate is false
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((96,), "float32"), Out: T.Tensor((128,), "float32")):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        tile = T.alloc_shared((128,), "float32")
        T.annotate_safe_value({A: 3})
        T.ptx_cp_async(T.access_ptr(tile[me * 4], "w"), T.access_ptr(A[me * 4], "r"), 4, me != 1)
        T.ptx_commit_group()
        T.ptx_wait_group(0)
        T.sync_threads()
        T.copy(tile, Out)


def expect(np, rng):
    a = rng.standard_normal(96, np.float32)
    out = np.pad(a, (0, 32), constant_values=3)
    out[4:8] = 0
    return {"A": a}, {"Out": out}
