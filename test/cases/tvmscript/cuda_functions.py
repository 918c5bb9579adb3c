# what: T.cuda's packed arithmetic, masked accesses, and calls of CUDA C
# arch: sm_80
from tvm.script import tirx as T

SOURCE = "template <class V> __device__ V twice_plus(V x, const int* more) { return 2 * x + *more; }"


@T.prim_func
def main(X: T.Buffer((32, 4), "float32"), Y: T.Buffer((32, 12), "float32"), owner: T.Buffer((2,), "int32")):
    t = T.launch_thread("threadIdx.x", 32)
    pair = T.cuda.fmul2_rn(T.cuda.make_float2(X[t, 0], X[t, 1]), T.cuda.make_float2(2.0, 3.0))
    Y[t, 0] = T.cuda.float2_x(pair) + T.cuda.float2_y(pair)
    halves = T.cuda.hmax2(T.cuda.float22bfloat162_rn(X[t, 0], X[t, 1]), T.cuda.float22bfloat162_rn(X[t, 2], X[t, 3]))
    Y[t, 1] = T.cuda.float2_y(T.cuda.bfloat1622float2(halves))
    Y[t, 2] = T.cuda.func_call("twice_plus", X[t, 2], owner.ptr_to([1]), source_code=SOURCE, return_type="float32")
    Y[t, 3] = T.call_extern("int32", "__brev", T.uint32(t) << 27) + T.cuda.reduce_add_sync_u32(0xFFFFFFFF, t)
    first = T.get_active_lane_mask("boolx4", 0, t % 5)
    Y[t, 4:8] = T.masked_load("float32x4", X, t, T.Ramp(0, 1, 4), first)
    T.masked_store(Y, X[t, 0:4], t, T.Ramp(8, 1, 4), first)
    if t == 7:
        T.cuda.atomic_cas(owner.ptr_to([0]), -1, t)
    T.cuda.thread_fence()


def expect(np, rng):
    x, t = rng.integers(-9, 9, (32, 4)).astype(np.float32), np.arange(32)
    reversed_bits = np.array([int(f"{each:05b}"[::-1], 2) for each in t])
    first = np.arange(4) < (t % 5)[:, None]
    y = np.stack([2 * x[:, 0] + 3 * x[:, 1], np.maximum(x[:, 1], x[:, 3]), 2 * x[:, 2] + 5, reversed_bits + 496], 1)
    y = np.concatenate([y, np.where(first, x, 0), np.where(first, x, 77)], 1).astype(np.float32)
    inputs = {"X": x, "Y": np.full((32, 12), 77, np.float32), "owner": np.array([-1, 5], np.int32)}
    return inputs, {"Y": y, "owner": np.array([7, 5], np.int32)}
