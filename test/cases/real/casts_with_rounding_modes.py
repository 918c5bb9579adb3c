# what: T.cast rounds in each direction and stochastically, saturating or not.
import tilelang.language as T


@T.prim_func
def main(X: T.Tensor((128,), T.float32), Random: T.Tensor((128,), T.uint32), Y: T.Tensor((8, 128), T.float32)):
    with T.Kernel(1, threads=128):
        for i in T.Parallel(128):
            Y[0, i] = T.cast(X[i], T.float16, round="rz")
            Y[1, i] = T.cast(X[i], T.float16, round="rp", sat=False)
            Y[2, i] = T.cast(X[i], T.float16, round="rm", sat=False)
            Y[3, i] = T.cast(X[i], T.tfloat32, round="rn", sat=False)
            Y[4, i] = T.cast(X[i], T.bfloat16, round="rs", rbits=Random[i])
            Y[5, i] = T.cast(X[i], T.float8_e5m2, round="rz")
            Y[6, i] = T.cast(T.clamp(X[i], -9, 9), T.int32, round="rm")
            pair = T.cast(T.Broadcast(X[i], 2), "bfloat16x2", round="rs", rbits=Random[i])
            Y[7, i] = T.extract_lane(pair, 1)


def expect(np, rng):
    x = np.ldexp(rng.standard_normal(128), rng.integers(-26, 19, 128)).astype(np.float32)
    x[:4] = 1 + 2.0**-11, 1 + 3 * 2.0**-11, 0.5, -1e6
    random = rng.integers(0, 2**32, 128).astype(np.uint32)
    bits = x.view(np.uint32)
    with np.errstate(over="ignore"):
        near = x.astype(np.float16)
        up = np.where(near < x, np.nextafter(near, np.float16(np.inf)), near)
        down = np.where(near > x, np.nextafter(near, np.float16(-np.inf)), near)
    inwards = np.where(x > 0, down, up)
    even = ((bits + 0xFFF + (bits >> 13 & 1)) & 0xFFFFE000).view(np.float32)
    low, high = (((bits + half) & 0xFFFF0000).view(np.float32) for half in (random & 0xFFFF, random >> 16))
    byte = (inwards.view(np.uint16) & 0xFF00).view(np.float16)
    rows = [inwards, up, down, even, low, byte, np.floor(np.clip(x, -9, 9)), high]
    return {"X": x, "Random": random}, {"Y": np.array(rows, np.float32)}
