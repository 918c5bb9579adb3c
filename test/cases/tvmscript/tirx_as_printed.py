# what: a function in the spellings that the package tvm_tirx prints

# from tvm_tirx.script import tirx as T

n = T.dynamic("n")


@T.function
def main(
    X: T.Tensor(
        (n, 4),
        T.float32,
        layout=T.TileLayout.from_iters(shard=[T.Iter(n, 4, "m"), T.Iter(4, 1, "m")], replica=[]),
    ),
    h: T.Ptr(T.void),
):
    with T.device_entry(
        (n + 32 - 1) // 32, 1, 1, 32, 1, 1,
        attrs={"cuda.kernel_attrs": {}, "cuda.launch_fields": ["grid.x", "grid.y", "grid.z", "block.x", "block.y", "block.z"]},
    ):  # fmt: skip
        row: T.let[T.int32] = T.cuda.block_idx("x") * 32 + T.cuda.thread_idx("x")
        Y = T.decl_tensor(h, ty_args=[T.Tensor((n,), T.int32)])
        if row >= n:
            T.gpu_thread_return()
        q: T.let[T.Ptr(T.float32)] = T.address_of(X[row, 0])
        wide = T.decl_tensor(q, ty_args=[T.Tensor((1,), T.float32x4)])
        r = T.alloc_tensor(ty_args=[T.Tensor((4,), T.float32, scope="local")])
        r[0:4] = wide[0]
        Y[row] = T.reinterpret(T.max(r[1], T.min_value(ty=T.float32)) + T.fabs(r[3], ty=T.float32), ty=T.int32)


def expect(np, rng):
    x = rng.standard_normal((45, 4)).astype(np.float32)
    return {"X": x}, {"h": (x[:, 1] + abs(x[:, 3])).view(np.int32)}
