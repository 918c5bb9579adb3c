# what: each thread draws its own Philox stream, and the floats come from its words as cuRAND makes them
# tolerance: 1e-5
import tilelang.language as T


@T.prim_func
def draw(Out: T.Tensor((8, 8), T.float64), seed: T.int64):
    with T.Kernel(2, threads=4) as block:
        me = block * 4 + T.get_thread_binding()
        T.rng_init(seed, off=1)
        Out[me, 0] = T.rng_rand() % 5
        Out[me, 1] = T.rng_rand_float()
        for turn in T.serial(3):
            Out[me, 2 + turn] = T.rng_rand_float(dist="normal")
        Out[me, 5] = T.rng_rand_float(bit=64)
        for turn in T.serial(2):
            Out[me, 6 + turn] = T.rng_rand_float(bit=64, dist="normal")


def expect(np, rng):
    def philox(counter, key):
        for _ in range(10):
            a, b = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
            counter = [b >> 32 ^ counter[1] ^ key[0], b % 2**32, a >> 32 ^ counter[3] ^ key[1], a % 2**32]
            key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
        return counter

    def normals(u, v):
        return [np.sqrt(-2 * np.log(u)) * turn(2 * np.pi * v) for turn in (np.sin, np.cos)]

    out = []
    for me in range(8):
        w = [word for block in range(4) for word in philox([block, 0, me, 0], [7, 3])][1:]
        u = [(word + 0.5) / 2**32 for word in w]
        wide = [((w[at] ^ w[at + 1] << 21) + 0.5) / 2**53 for at in (7, 9)]
        out.append([w[0] % 5, u[1], *normals(u[2], u[3]), normals(u[4], u[5])[0], u[6], *normals(*wide)])
    return {"seed": 3 * 2**32 + 7}, {"Out": np.array(out)}
