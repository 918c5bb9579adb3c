# what: Long copies between overlapping views of a tensor: upwards, downwards, and past the source's end.
import tilelang.language as T

N = 4224


@T.prim_func
def move(
    Up: T.Tensor((2, N), "int32"),
    Down: T.Tensor((2, N), "int32"),
    Edge: T.Tensor((2, N), "int32"),
):
    with T.Kernel(1, threads=32):
        T.copy(Up[0, 0:N], T.reshape(Up, (2 * N,))[100 : 100 + N])
        T.copy(Down[1, 0:N], T.reshape(Down, (2 * N,))[N - 7 : 2 * N - 7])
        T.copy(Edge[0, 50 : 50 + N], T.reshape(Edge, (2 * N,))[60 : 60 + N])


def expect(np, rng):
    n = 4224
    x = np.arange(1, 2 * n + 1, dtype=np.int32).reshape(2, n)
    up, down, edge = (x.copy().ravel() for _ in range(3))
    up[100 : 100 + n] = x[0]
    down[n - 7 : 2 * n - 7] = x[1]
    edge[60 : 60 + n] = np.concatenate([x[0, 50:], np.zeros(50, np.int32)])
    outputs = {"Up": up.reshape(2, n), "Down": down.reshape(2, n), "Edge": edge.reshape(2, n)}
    return {"Up": x, "Down": x, "Edge": x}, outputs
