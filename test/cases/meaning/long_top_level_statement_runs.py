# what: A top-level statement that takes many steps still makes a change that its syntax does not show.
import tilelang.language as T

TILES = [1]


def search():
    best = 0
    for _ in range(60000):
        best += 1
    [lambda: TILES][0]().append(best)


search()


@T.prim_func
def last(B: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=32):
        B[0] = TILES[-1]


def expect(np, rng):
    return {}, {"B": np.int32([60000])}
