# what: CUDA C that reads a shared tile through a pointer finds it in the author's skewed layout.
import tilelang.language as T

@T.prim_func
def main(X: T.Tensor((16, 16), 'int32'), C: T.Tensor((256,), 'int32')):
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((16, 16), 'int32')
        T.annotate_layout({x: T.Layout((16, 16), lambda i, j: [i, (i + j) % 16])})
        T.copy(X, x)
        T.import_source('extern "C" __device__ int peek(const int* p, int k) { return p[k]; }')
        for i in T.Parallel(256):
            C[i] = T.call_extern('int32', 'peek', T.address_of(x[0, 0]), i)


def expect(np, rng):
    x = np.arange(256, dtype=np.int32).reshape(16, 16)
    return {"X": x}, {"C": np.stack([np.roll(x[i], i) for i in range(16)]).ravel()}
