# what: tvm_tirx's launch of several axes, its index functions, a pointer parameter, and a pool that the launch sizes
from tvm_tirx.script import tirx as T

n = T.dynamic("n")
LAUNCH = T.cuda.LaunchConfig(grid=1, block=(48, 2, 2), dynamic_smem_bytes=1024, priority=1)


@T.function
def main(X: T.Tensor((n, 192), T.int32), Y: T.Tensor((n, 2, 192, 8), T.int32), total: T.Ptr(T.int32)):
    T.device_entry(launch=LAUNCH.replace(grid=(n, 2)), kernel_attrs=T.cuda.KernelAttributes(min_blocks_per_sm=2))
    x, y, t = T.cuda.block_idx("x"), T.cuda.block_idx("y"), T.cuda.linear_thread_id()
    pool = T.alloc_tensor(ty_args=[T.Tensor((0,), T.uint8, "shared.dyn")])
    S = T.decl_tensor(T.ptr_byte_offset(pool.data, 256, ty=T.Ptr(T.int32)), ty_args=[T.Tensor((192,), T.int32)])
    S[t] = X[x, t]
    T.cuda.cta_sync()
    row_sum = T.local_scalar("int32", 0)
    add = T.Lambda([T.int32, T.int32], lambda a, b: a + b)
    T.gpu_thread_allreduce(add, T.int32(0), S[191 - t], True, row_sum, T.cuda.thread_idx("x"))
    out = Y.sub[x, y, t]
    out[0] = T.cuda.thread_idx("z") * 100 + T.cuda.thread_idx("y") * 10 + T.cuda.block_idx("z")
    out[1] = T.cuda.warp_id() * 100 + T.cuda.lane_id()
    out[2] = T.cuda.warpgroup_id() * 1000 + T.cuda.thread_in_warpgroup()
    out[3] = T.cuda.grid_dim("x") * 1000 + T.cuda.block_dim("x") * 10 + T.cuda.grid_dim("z")
    out[4] = row_sum
    out[5] = T.cuda.cta_max(X[x, t], 6, S.data)
    out[6] = T.cuda.syncthreads_or(t == 5) * 10 + T.cuda.syncthreads_and(t == 5)
    out[7] = T.cuda.any_sync(0xFFFFFFFF, t == 40) + T.cuda.ffs_u32(t) * 10
    counter = T.decl_tensor(total, ty_args=[T.Tensor((1,), T.int32)])
    if T.cuda.elect_sync():
        T.atomic_add(counter.ptr_to([0]), 1, ty=T.int32)


def expect(np, rng):
    x, t = rng.integers(-99, 99, (3, 192)).astype(np.int32), np.arange(192)
    first_bit = np.array([(each & -each).bit_length() for each in range(192)])
    columns = [t // 96 * 100 + t // 48 % 2 * 10, t // 32 * 100 + t % 32, t // 128 * 1000 + t % 128, 3481]
    columns += [
        x[:, ::-1].reshape(3, 4, 48).sum(2).repeat(48, 1),
        x.max(1)[:, None],
        10,
        (t // 32 == 1) + first_bit * 10,
    ]
    y = np.stack([np.broadcast_to(column, (3, 192)) for column in columns], -1)[:, None].repeat(2, 1)
    return {"X": x, "total": np.zeros(1, np.int32)}, {"Y": y.astype(np.int32), "total": np.array([36], np.int32)}
