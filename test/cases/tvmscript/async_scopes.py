# what: the attributes that commit and await asynchronous copies, and T.ptx_cp_async itself
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((4, 128), "float32"), B: T.Buffer((5, 128), "float32")):
    t = T.launch_thread("threadIdx.x", 32)
    ring = T.decl_buffer((2, 128), "float32", scope="shared")
    with T.attr(0, "async_commit_queue_scope", 0):
        T.attr(0, "async_scope", 1)
        ring[0, t * 4 : t * 4 + 4] = A[0, t * 4 : t * 4 + 4]
    for i in T.unroll(4):
        with T.attr(0, "async_commit_queue_scope", 0):
            with T.attr(0, "async_scope", 1):
                if i < 3:
                    ring[(i + 1) % 2, t * 4 : t * 4 + 4] = A[i + 1, t * 4 : t * 4 + 4]
        with T.attr(0, "async_wait_queue_scope", 0):
            T.attr(0, "async_wait_inflight_count", 1)
            for k in range(4):
                B[i, k * 32 + t] = ring[i % 2, 127 - k * 32 - t]
    T.ptx_cp_async("float32", ring.data, t * 4, A.data, T.int64(128) + t * 4, 16, t < 16)
    T.ptx_commit_group()
    T.ptx_wait_group(0)
    for k in range(4):
        B[4, k * 32 + t] = ring[0, k * 32 + t]


def expect(np, rng):
    a = rng.standard_normal((4, 128)).astype(np.float32)
    return {"A": a}, {"B": np.concatenate([a[:, ::-1], a[1:2] * (np.arange(128) < 64)])}
