# what: CUDA C takes variables and elements by reference and vectors by value, and uses TileLang's small helpers
import tilelang.language as T

SOURCE = r"""
namespace mine {
template <int kScale>
TL_DEVICE void split(float2 pair, const float& bias, float& sum, float& difference) {
  sum += (pair.x + pair.y) * kScale + bias;
  difference = pair.x - pair.y;
}
}
TL_DEVICE float through_shared(float* place, float value) {
  asm volatile("st.shared.f32 [%0], %1;" :: "r"(smem_ptr_to_uint(place)), "f"(tl::warp_reduce_max(value)) : "memory");
  return *place;
}
"""


@T.prim_func
def main(X: T.Tensor((32, 2), "float32"), Out: T.Tensor((3, 32), "float32"), Total: T.Tensor((1,), "float32")):
    with T.Kernel(1, threads=32, prelude=SOURCE):
        me = T.get_thread_binding()
        tile = T.alloc_shared((32,), "float32")
        total = T.alloc_var("float32", init=1)
        pair = T.float32x2(X[me, 0], X[me, 1])
        T.call_extern("handle", "mine::split<3>", pair, X[0, 0], total, Out[1, me])
        Out[0, me] = total
        Out[2, me] = T.call_extern("float32", "through_shared", T.address_of(tile[me]), X[me, 0])
        T.call_extern("handle", "AtomicAdd", Total.data, me)


def expect(np, rng):
    x = rng.integers(-9, 9, (32, 2)).astype(np.float32)
    out = [1 + x.sum(1) * 3 + x[0, 0], x[:, 0] - x[:, 1], np.full(32, x[:, 0].max())]
    return {"X": x, "Total": np.zeros(1, np.float32)}, {"Out": np.array(out), "Total": np.float32([496])}
