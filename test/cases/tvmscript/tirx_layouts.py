# what: tvm_tirx's layouts of memory, swizzles included, and the views that are made from them
from tvm_tirx.script import tirx as T
from tvm_tirx.tirx.layout import ComposeLayout, S, TileLayout

Matrix = T.Tensor((8, 8), T.int32)
BY_QUARTERS = TileLayout(S[(2, 4, 2, 4) : (32, 4, 16, 1)])


@T.function
def main(X: Matrix, Q: T.Tensor((8, 8), T.int32, layout=BY_QUARTERS), Y: T.Tensor((7, 64), T.int32)):
    T.device_entry(launch=T.cuda.LaunchConfig(grid=1, block=64))
    t = T.cuda.thread_idx("x")
    i, j = t // 8, t % 8
    swizzled = T.alloc_shared((8, 8), "int32", layout=ComposeLayout(1, 2, 2, TileLayout(S[8, 8])))
    padded = T.alloc_shared((8, 8), "int32", layout=TileLayout(S[(8, 8) : (1, 9)] + 3))
    swizzled[i, j] = X[i, j]
    padded[i, j] = X[i, j]
    Q[i, j] = X[i, j]
    Y[0, t] = T.decl_tensor(swizzled.data, ty_args=[T.Tensor((64,), T.int32, scope="shared")])[t]
    Y[1, t] = swizzled.view(4, 16).permute(1, 0)[t // 4, t % 4]
    Y[2, t] = padded.view(-1)[t]
    Y[3, t] = X.rearrange("(a b) c -> c (b a)", a=2)[i, j]
    row: T.int32 = i
    odd = padded.sub[row, 1::2]
    at = X.ptr_to([row, 0])
    row = 0
    Y[4, t] = odd[j // 2]
    Y[5, t] = T.decl_tensor(at, ty_args=[T.Tensor((8,), T.int32)])[j]
    Y[6, t] = swizzled.sub[2:6].view("int16")[i // 2, j * 2]


def expect(np, rng):
    x, t = rng.integers(0, 999, (8, 8)).astype(np.int32), np.arange(64)
    stored = np.zeros(64, np.int32)
    stored[(t // 2 ^ t // 8 & 3) * 2 + t % 2] = x.ravel()
    rearranged = x.reshape(2, 4, 8).transpose(2, 1, 0)
    rows = [stored, x.reshape(4, 16).T, x, rearranged, x[:, 1::2].repeat(2, 1), x, x[2:6].repeat(2, 0)]
    quarters = x.reshape(2, 4, 2, 4).transpose(0, 2, 1, 3).reshape(8, 8)
    return {"X": x}, {"Y": np.stack([row.ravel() for row in rows]), "Q": quarters}
