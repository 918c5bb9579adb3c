# what: atomics take pointers, pairs that give their old values, ordered regions, and a local array once
import tilelang.language as T


@T.prim_func
def add(A: T.Tensor((64,), T.float32), Sums: T.Tensor((4, 64), T.float32), Old: T.Tensor((64,), T.float32)):
    with T.Kernel(1, threads=32):
        me = T.get_thread_binding()
        T.atomic_add(T.address_of(Sums[0, me % 2]), 1.0)
        Old[me * 2 : me * 2 + 2] = T.atomic_addx2(Sums[1, me * 2], A[me * 2], return_prev=True)
        T.atomic_add(Sums[2, :], A, memory_order="release")
        own = T.alloc_local((2,), T.float32)
        T.copy(A[:2], own)
        T.atomic_add(Sums[3, :2], own)
        T.atomic_add(Sums[3, 2 + me // 16 * 2 : 4 + me // 16 * 2], own)


def expect(np, rng):
    a = rng.integers(0, 99, 64).astype(np.float32)
    before = rng.integers(0, 99, (4, 64)).astype(np.float32)
    after = before.copy()
    after[0, :2] += 16
    after[1:3] += a
    after[3, :6] += np.concatenate([a[:2], 16 * a[:2], 16 * a[:2]])
    return {"A": a, "Sums": before}, {"Sums": after, "Old": before[1]}
