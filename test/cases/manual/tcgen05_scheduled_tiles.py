# what: a plain product into tensor memory waits for itself, in a scheduler's tiles with a narrow last panel
# arch: sm_100a
import tilelang.language as T


@T.prim_func
def gemm(A: T.Tensor((200, 96), T.float16), B: T.Tensor((96, 96), T.float16), C: T.Tensor((200, 96), T.float32)):
    with T.Kernel(2, threads=128) as worker:
        left = T.alloc_shared((128, 32), T.float16)
        right = T.alloc_shared((32, 32), T.float16)
        total = T.alloc_tmem((128, 32), T.float32)
        tiles = T.PersistentTileScheduler(2, 3, num_workers=2, swizzle_size=2)
        tiles.init(worker)
        while tiles.valid():
            for k in T.Pipelined(3, num_stages=2):
                T.copy(A[tiles.m_idx * 128, k * 32], left)
                T.copy(B[k * 32, tiles.n_idx * 32], right)
                T.gemm(left, right, total, clear_accum=k == 0)
            T.copy(total, C[tiles.m_idx * 128, tiles.n_idx * 32])
            tiles.next_tile()


def expect(np, rng):
    a = rng.integers(-4, 5, (200, 96)).astype(np.float16)
    b = rng.integers(-4, 5, (96, 96)).astype(np.float16)
    return {"A": a, "B": b}, {"C": a.astype(np.float32) @ b.astype(np.float32)}
