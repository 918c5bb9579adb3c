# what: masks, choices, gathers, loaded bases and stores that overlap work on each lane, as in TileLang
from tvm.script import tirx as T


@T.prim_func
def main(A: T.Buffer((32, 8), "float32"), At: T.Buffer((32, 4), "int32"), Bytes: T.Buffer((32, 4), "int8"),
         B: T.Buffer((32, 16, 4), "float32"), Wide: T.Buffer((32, 4), "int32")):
    for t in T.thread_binding(32, thread="threadIdx.x"):
        own = T.decl_buffer((8,), "float32", scope="local")
        own[0:8] = A[t, 0:8]
        low = own[0:4]
        B[t, 0, 0:4] = T.if_then_else(low > 0 and T.Ramp(t, 1, 4) < 20, A[t, 4:8], T.Broadcast(T.float32(-1), 4))
        B[t, 1, 0:4] = low if not low < 2 or t == 3 else -low
        B[t, 2, 0:4] = (A[t, 0:4] if At[t, 0:4] else 9) if t % 2 == 0 else A[t, 4:8] and not At[t, 0:4]
        B[t, 3, 0:4] = A[t, At[t, 0:4]]
        B[t, 4, 0:4] = A[t, At[t, 0] // 2 : At[t, 0] // 2 + 4]
        B[t, 5, 0:4] = A[t, T.Ramp(t, 3, 4) % 8]
        B[t, 6, 0:4] = A[t, T.Ramp(0, t % 3, 4)]
        B[t, 7, 0:4] = max(abs(A[t, 0:8:2]), 3) + T.round(low / 4)
        B[t, 8, 0:4] = T.Select(T.Or(A[t, 0:4] == A[t, 4:8], T.Not(low >= -3)), 1.0, 0.0)
        B[t, 9, 0:4] = 2 * low + A.data[T.Ramp(t * 8 + 1, 1, 4)]
        B[t, 10:14, 0] = At[t, 0:4].astype("float32x4")
        earlier = [own[0:4] + 1]
        own[1:5] = own[0:4]
        own[0] = 100.0
        B[t, 14, 0:4] = earlier[0]
        total = own[0:4]
        for _ in range(3):
            total += own[4:8]
        B[t, 15, 0:4] = total
        Wide[t, 0:4] = T.Cast("int32x4", Bytes[t, 0:4] * Bytes[t, 0:4])


def expect(np, rng):
    a, at = rng.integers(-9, 9, (32, 8)).astype(np.float32), rng.integers(0, 8, (32, 4)).astype(np.int32)
    q = rng.integers(-128, 128, (32, 4)).astype(np.int8)
    t, lane, low, high = np.arange(32)[:, None], np.arange(4), a[:, :4], a[:, 4:]
    moved = np.hstack([np.full((32, 1), 100), low, a[:, 5:]])
    rows = [np.where((low > 0) & (t + lane < 20), high, -1), np.where((low >= 2) | (t == 3), low, -low),
            np.where(t % 2 == 0, np.where(at, low, 9), (high != 0) & (at == 0)),
            a[t, at], a[t, at[:, :1] // 2 + lane], a[t, (t + 3 * lane) % 8],
            a[t, t % 3 * lane], np.maximum(abs(a[:, ::2]), 3) + np.round(low / 4), (low == high) | (low < -3),
            2 * low + a[:, 1:5], *[at[:, row, None] * (lane == 0) for row in range(4)], low + 1,
            moved[:, :4] + 3 * moved[:, 4:]]
    inputs = {"A": a, "At": at, "Bytes": q, "B": np.zeros((32, 16, 4), np.float32)}
    return inputs, {"B": np.stack(rows, 1).astype(np.float32), "Wide": (q * q).astype(np.int32)}
