# what: an update at a loaded index counts in every thread, however the old value gets from the read to the store
import tilelang.language as T


@T.prim_func
def main(L: T.Tensor((96,), "int32"), X: T.Tensor((96, 3), "int32"), H: T.Tensor((7, 8), "int32"),
         Buckets: T.Tensor((2, 8, 96), "int32"), Warps: T.Tensor((3, 8), "int32")):
    with T.Kernel(1, threads=96):
        t = T.get_thread_binding()
        e = L[t]
        total = T.alloc_var("int32")
        total = H[0, e]
        for k in T.serial(3):
            total += X[t, k]
        H[0, e] = total

        # The variable also carries something in.
        total = t
        total += H[1, e]
        H[1, e] = total

        place = H[2, e]
        Buckets[0, e, place] = t
        H[2, e] = place + 1

        counts = T.alloc_shared((8,), "int32")
        T.clear(counts)
        if X[t, 0] > 0:
            Buckets[1, e, counts[e]] = t
            counts[e] += 1
        T.copy(counts, H[3, :])

        key = X[t, 1] * 96 + t
        if key > H[4, e]:
            H[4, e] = key
            H[5, e] = t

        for k in T.serial(3):
            old = H[6, e]
            if X[t, k] < 0:
                break
            H[6, e] = old + 1

        Warps[t // 32, e] += 1


def expect(np, rng):
    labels, x = rng.integers(0, 8, 96).astype(np.int32), rng.integers(-3, 9, (96, 3)).astype(np.int32)
    h, buckets, warps = np.zeros((7, 8), np.int32), np.zeros((2, 8, 96), np.int32), np.zeros((3, 8), np.int32)
    inputs = {"L": labels, "X": x, "H": h.copy(), "Buckets": buckets.copy(), "Warps": warps.copy()}
    for t, e in enumerate(labels):
        h[0, e] += x[t].sum()
        h[1, e] += t
        buckets[0, e, h[2, e]] = t
        h[2, e] += 1
        if x[t, 0] > 0:
            buckets[1, e, h[3, e]] = t
            h[3, e] += 1
        if x[t, 1] * 96 + t > h[4, e]:
            h[4:6, e] = x[t, 1] * 96 + t, t
        h[6, e] += np.cumprod(x[t] >= 0).sum()
        warps[t // 32, e] += 1
    return inputs, {"H": h, "Buckets": buckets, "Warps": warps}
