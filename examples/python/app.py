"""An ordinary TileLang program. Its tensors are PyTorch's on a GPU, or else NumPy's.

python -m tirc app.py                          # runs it
python -m tirc --record kernels.json app.py    # notes the kernels that it asks for
tirc kernels.json --arch sm_90a -o kernels.so  # compiles them ahead of time
python -m tirc --load kernels.so app.py        # compiles nothing
"""

import importlib.util
import sys

import numpy as np
import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def linear(n, k, tile=64):
    m = T.dynamic("m")

    @T.prim_func
    def main(X: T.Tensor((m, k), "float16"), W: T.Tensor((n, k), "float16"), Y: T.Tensor((m, n), "float32")):
        with T.Kernel(T.ceildiv(n, tile), T.ceildiv(m, tile), threads=128) as (column, row):
            x = T.alloc_shared((tile, 32), "float16")
            w = T.alloc_shared((tile, 32), "float16")
            y = T.alloc_fragment((tile, tile), "float32")
            T.clear(y)
            for step in T.Pipelined(T.ceildiv(k, 32), num_stages=2):
                T.copy(X[row * tile, step * 32], x)
                T.copy(W[column * tile, step * 32], w)
                T.gemm(x, w, y, transpose_B=True)
            T.copy(y, Y[row * tile, column * tile])

    return main


@tilelang.jit
def softmax(X):
    rows, columns = T.const("rows, columns")
    X: T.Tensor[(rows, columns), T.float32]
    P = T.empty((rows, columns), T.float32)
    with T.Kernel(rows, threads=32) as row:
        values = T.alloc_fragment((1, columns), T.float32)
        total = T.alloc_fragment((1,), T.float32)
        T.copy(X[row, 0], values)
        T.reduce_max(values, total, dim=1)
        for i, j in T.Parallel(1, columns):
            values[i, j] = T.exp(values[i, j] - total[i])
        T.reduce_sum(values, total, dim=1)
        for i, j in T.Parallel(1, columns):
            P[row, j] = values[i, j] / total[i]
    return P


def main(classes=64):
    random = np.random.default_rng(0)
    x, w = (random.uniform(-1, 1, (rows, 96)).astype(np.float16) for rows in (10, classes))
    scores = np.exp(x.astype(np.float32) @ w.astype(np.float32).T)
    expected = scores / scores.sum(1, keepdims=True)

    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    is_on_gpu = torch is not None and torch.cuda.is_available()
    if is_on_gpu:
        x, w = torch.from_numpy(x).cuda(), torch.from_numpy(w).cuda()
    probabilities = softmax(linear(classes, 96)(x, w))
    np.testing.assert_allclose(probabilities.cpu() if is_on_gpu else probabilities, expected, atol=1e-4)
    print(f"{expected.size} probabilities are right")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
