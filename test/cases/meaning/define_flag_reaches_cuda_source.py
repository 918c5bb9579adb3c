# what: compile_flags=["-DSCALE=3"] reaches the CUDA source.
import tilelang
import tilelang.language as T
SRC='''
#ifndef SCALE
#define SCALE 1
#endif
extern "C" __device__ int scaled(int x) { return x * SCALE; }
'''
@tilelang.jit(compile_flags=["-DSCALE=3"])
def make():
    @T.prim_func
    def main(B: T.Tensor((32,),"int32")):
        with T.Kernel(1, threads=32):
            T.import_source(SRC)
            for i in T.Parallel(32):
                B[i]=T.call_extern("int32","scaled",i)
    return main


def expect(np, rng):
    return {}, {"B": np.arange(32, dtype=np.int32) * 3}
