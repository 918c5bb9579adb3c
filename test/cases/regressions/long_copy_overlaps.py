# what: a slice too long for registers, or of dynamic length, moves onto itself in any direction
import tilelang.language as T


@T.prim_func
def move(
    A: T.Tensor((4, 3000), T.int32),
    B: T.Tensor((4, 70, 90), T.float16),
    C: T.Tensor((4, 1500), T.int32),
    D: T.Tensor((4, 40, 64), T.int32),
    length: T.int32,
):
    with T.Kernel(4, threads=32) as block:
        down, right = block // 2, block % 2
        T.copy(A[block, block : block + length], A[block, 2 : 2 + length])
        T.copy(
            B[block, down : down + 69, right : right + 89], B[block, 1 - down : 70 - down, 1 - right : 90 - right]
        )
        tile = T.alloc_shared((1500,), T.int32)
        T.copy(C[block, :], tile)
        T.copy(tile[3 * right : 3 * right + length // 2], tile[1 : 1 + length // 2])
        T.copy(tile, C[block, :])
        if T.get_thread_binding() < 4:
            T.copy(D[block, down : down + 39, 0:60], D[block, right : right + 39, 4:64])


def expect(np, rng):
    shapes = {"A": (4, 3000), "B": (4, 70, 90), "C": (4, 1500), "D": (4, 40, 64)}
    old = {name: rng.integers(0, 999, shape, dtype=np.int32) for name, shape in shapes.items()}
    old["B"] = old["B"].astype(np.float16)
    new = {name: array.copy() for name, array in old.items()}
    for block in range(4):
        down, right = divmod(block, 2)
        new["A"][block, 2:2902] = old["A"][block, block : block + 2900]
        new["B"][block, 1 - down : 70 - down, 1 - right : 90 - right] = old["B"][block, down:, right:][:69, :89]
        new["C"][block, 1:1451] = old["C"][block, 3 * right :][:1450]
        new["D"][block, right : right + 39, 4:] = old["D"][block, down : down + 39, :60]
    return {**old, "length": 2900}, new
