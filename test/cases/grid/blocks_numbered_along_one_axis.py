# what: tiles found from one block number are each done as often as the formulas say
# arch: sm_90a sm_100a sm_80
# args: --limit num_sms=4
import tilelang.language as T

m = T.dynamic("m")
Left, Right = T.Tensor((320, 64), T.float16), T.Tensor((64, 192), T.float16)
Result = T.Tensor((320, 192), T.float32)


@T.macro
def add_tile(A, B, C, row, column):
    a = T.alloc_shared((64, 32), T.float16)
    b = T.alloc_shared((32, 64), T.float16)
    total = T.alloc_fragment((64, 64), T.float32)
    T.clear(total)
    for k in T.Pipelined(2, num_stages=2):
        T.copy(A[row * 64, k * 32], a)
        T.copy(B[k * 32, column * 64], b)
        T.sync_threads()
        T.gemm(a, b, total)
    T.atomic_add(C[row * 64, column * 64], total)


@T.prim_func
def gemms(A: Left, B: Right, Grouped: Result, Repeated: Result, Shifted: Result, X: T.Tensor((m, 64), T.float16),
          ByRows: T.Tensor((m, 192), T.float32), ByColumns: T.Tensor((m, 192), T.float32)):
    with T.Kernel(15, threads=128) as block:
        first = block // 6 * 2
        rows = T.min(5 - first, 2)
        add_tile(A, B, Grouped, first + block % 6 % rows, block % 6 // rows)
    # As many blocks as tiles, but three tiles are done three times each.
    with T.Kernel(9, threads=128) as block:
        add_tile(A, B, Repeated, block % 3, (block + 1) % 3)
    with T.Kernel(4, threads=128) as block:
        add_tile(A, B, Shifted, 3 - block // 2 * 2, block % 2 + 1)
    with T.Kernel(3 * T.ceildiv(m, 64), threads=128) as block:
        add_tile(X, B, ByRows, block // 3, block % 3)
    with T.Kernel(3 * T.ceildiv(m, 64), threads=128) as block:
        add_tile(X, B, ByColumns, block % T.ceildiv(m, 64), block // T.ceildiv(m, 64))


def expect(np, rng):
    a, b, x = (rng.integers(-3, 4, shape).astype(np.float16) for shape in [(320, 64), (64, 192), (100, 64)])
    full, ragged = (each.astype(np.float32) @ b.astype(np.float32) for each in (a, x))
    repeated, shifted = np.zeros((2, 5, 3), np.float32)
    repeated[[0, 1, 2], [1, 2, 0]] = 3
    shifted[1::2, 1:] = 1
    wanted = {"Grouped": full, "Repeated": full * np.kron(repeated, np.ones((64, 64), np.float32)),
              "Shifted": full * np.kron(shifted, np.ones((64, 64), np.float32)), "ByRows": ragged, "ByColumns": ragged}
    return {"A": a, "B": b, "X": x} | {name: np.zeros_like(each) for name, each in wanted.items()}, wanted
