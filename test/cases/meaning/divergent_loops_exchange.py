# what: threads trade values in loops that each leaves at a time of its own: in the block, a warpgroup and a warp
import tilelang.language as T


@T.macro
def trade(S, Counts, Out, t, size):
    total = T.alloc_var("int32")
    step = T.alloc_var("int32")
    S[t] = 0
    for i in range(Counts[t]):
        S[t] = i + t
        total += S[size - 1 - t]
    Out[0, t] = total
    while step < Counts[t]:
        step += 1
        S[t] += step
        total += S[size - 1 - t]
    Out[1, t] = total
    for i in range(1000):
        if i == Counts[t]:
            break
        if (i + t) % 3 == 0:
            continue
        S[t] = i
        T.sync_warp(T.activemask())
        total += S[size - 1 - t]
    Out[2, t] = total


@T.prim_func
def main(
    Counts: T.Tensor((192,), "int32"),
    A: T.Tensor((3, 192), "int32"),
    B: T.Tensor((3, 128), "int32"),
    C: T.Tensor((3, 32), "int32"),
):
    with T.Kernel(1, threads=192):
        S = T.alloc_shared((192,), "int32")
        t = T.get_thread_binding()
        trade(S, Counts, A, t, 192)
        with T.ws(0):
            T.sync_threads()
            trade(S, Counts, B, t, 128)
        if t < 32:
            T.sync_threads()
            trade(S, Counts, C, t, 32)


def expect(np, rng):
    counts = rng.integers(0, 6, 192).astype(np.int32)

    def traded(size):
        t, n = np.arange(size), counts[:size]
        s, total, out = np.zeros(size, np.int32), np.zeros(size, np.int32), []
        for loop in range(3):
            for i in range(6):
                live = (i < n) & ((i + t) % 3 != 0) if loop == 2 else i < n
                s = np.where(live, [i + t, s + i + 1, i][loop], s)
                total = total + np.where(live, s[::-1], 0)
            out.append(total)
        return np.array(out, np.int32)

    return {"Counts": counts}, {"A": traded(192), "B": traded(128), "C": traded(32)}
