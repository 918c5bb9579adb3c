# what: the ids of the native style, with plain buffers and the warp's and block's reductions
# arch: sm_90a
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer((2, 3, 256), "int32"), B: T.Buffer((2, 3, 256, 5), "int32")):
    T.device_entry()
    T.attr({"tirx.launch_bounds_min_blocks_per_sm": 2})
    x, y = T.cta_id([2, 3])
    group = T.warpgroup_id([2])
    warp = T.warp_id_in_wg([4])
    lane = T.lane_id([32])
    t = T.thread_id([256])
    staged = T.alloc_buffer((256,), "int32", scope="shared", align=128)
    scratch = T.alloc_shared((8,), "int32")
    flag = T.shared_scalar("int32")
    pair: T.int32[2]
    if t == 0:
        flag = x * 10 + y
    staged[t] = A[x, y, t]
    T.cuda.cta_sync()
    pair[0] = staged[255 - t]
    pair[1] = group * 128 + warp * 32 + lane
    B[x, y, t, 0] = pair[0]
    B[x, y, t, 1] = pair[1]
    B[x, y, t, 2] = flag
    B[x, y, t, 3] = T.cuda.warp_sum(staged[t])
    B[x, y, t, 4] = T.cuda.cta_max(staged[t], 8, scratch.ptr_to([0]))


def expect(np, rng):
    a = rng.integers(-999, 999, (2, 3, 256)).astype(np.int32)
    x, y, t = np.indices(a.shape)
    sums = a.reshape(2, 3, 8, 32).sum(3).repeat(32, 2)
    b = np.stack([a[:, :, ::-1], t, x * 10 + y, sums, a.max(2, keepdims=True) + 0 * t], 3)
    return {"A": a}, {"B": b.astype(np.int32)}
