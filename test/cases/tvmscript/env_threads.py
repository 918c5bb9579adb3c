# what: T.env_thread, T.allocate and views of its pointer, as a lowered classic function has them
# arch: sm_90a
from tvm.script import tir as T


@T.prim_func
def main(A: T.Buffer((8, 16), "float32"), B: T.Buffer((8, 16), "float32"), C: T.Buffer((128,), "uint16")):
    block = T.env_thread("blockIdx.x")
    x = T.env_thread("threadIdx.x")
    A_flat = T.Buffer((128,), data=A.data)
    with T.launch_thread(block, 2):
        data = T.allocate([64], "float32", "shared")
        tile = T.decl_buffer((4, 16), data=data, scope="shared")
        turned = T.decl_buffer((16, 4), data=data, strides=(1, 16), scope="shared")
        with T.launch_thread(x, 16):
            tile[x // 4, x % 4 * 4 : x % 4 * 4 + 4] = A_flat[T.Ramp(block * 64 + x * 4, 1, 4)] + T.Broadcast(T.float32(1), 4)
        T.tvm_storage_sync("shared")
        with T.launch_thread(x, 16):
            for i in range(4):
                B[block * 4 + i, x] = turned[15 - x, i]
    with T.attr(T.iter_var(x, None, "ThreadIndex", "threadIdx.x"), "thread_extent", 128):
        halves = T.decl_buffer((128,), "uint16", data=B.data, strides=(2,), elem_offset=1)
        with T.decl_buffer((1,), "uint16", scope="local") as one:
            one[0] = halves[x]
            C[x] = one[0]


def expect(np, rng):
    a = rng.integers(-9, 9, (8, 16)).astype(np.float32)
    b = a[:, ::-1] + 1
    return {"A": a}, {"B": b, "C": b.reshape(128).view(np.uint16)[1::2]}
