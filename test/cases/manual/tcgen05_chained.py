# what: two warpgroups pass a 256-row product back through tensor memory as the next product's A
# arch: sm_100a sm_103a
import tilelang.language as T


@T.prim_func
def chain(
    A: T.Tensor((256, 32), T.float16),
    B: T.Tensor((32, 64), T.float16),
    V: T.Tensor((64, 48), T.float16),
    C: T.Tensor((256, 48), T.float32),
):
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((256, 32), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        v = T.alloc_shared((64, 48), T.float16)
        first = T.alloc_tmem((256, 64), T.float32)
        halved = T.alloc_tmem((256, 64), T.float16)
        second = T.alloc_tmem((2, 256, 48), T.float32)
        held = T.alloc_fragment((256, 64), T.float32)
        done = T.alloc_barrier(1)
        T.copy(A, a)
        T.copy(B, b)
        T.copy(V, v)
        T.tcgen05_gemm(a, b, first, clear_accum=True, mbar=done)
        T.mbarrier_wait_parity(done, 0)
        T.copy(first, held)
        for i, j in T.Parallel(256, 64):
            held[i, j] = T.max(held[i, j], 0)
        T.copy(held, halved)
        for turn in T.serial(2):
            T.tcgen05_gemm(halved, v, second[1, :, :], clear_accum=turn == 0, mbar=None)
        T.tcgen05_mma_arrive(done)
        T.mbarrier_wait_parity(done, 1)
        T.copy(second[1, :, :], C)


def expect(np, rng):
    a, b, v = (rng.integers(-3, 4, shape).astype(np.float16) for shape in [(256, 32), (32, 64), (64, 48)])
    hidden = np.maximum(a.astype(np.float32) @ b.astype(np.float32), 0)
    return {"A": a, "B": b, "V": v}, {"C": 2 * hidden @ v.astype(np.float32)}
