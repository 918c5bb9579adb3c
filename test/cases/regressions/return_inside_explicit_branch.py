# what: TVMScript goes on after a T.Then that returns, in an entry and in a function that it calls
from tvm.script import tirx as T


@T.prim_func(private=True)
def first_multiple(start: T.int32, factor: T.int32) -> T.int32:
    for step in range(8):
        with T.If((start + step) % factor == 0):
            with T.Then():
                T.ret(start + step)
    T.ret(-1)


@T.prim_func
def main(A: T.Buffer((32,), "int32"), n: T.int32):
    t = T.launch_thread("threadIdx.x", 32)
    with T.If(t >= n):
        with T.Then():
            T.ret(0)
    A[t] = first_multiple(t, 11)


def expect(np, rng):
    a = np.full(32, 7, np.int32)
    want = [-1 if -t % 11 >= 8 else t + -t % 11 for t in range(20)] + [7] * 12
    return {"A": a, "n": 20}, {"A": np.array(want, np.int32)}
