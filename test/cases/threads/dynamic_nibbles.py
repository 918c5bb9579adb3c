# what: the dynamic extent and stride of a 4-bit tensor count elements, and follow from its bytes
import tilelang.language as T
import tvm

width, pitch = tvm.te.var("width"), tvm.te.var("pitch")


@T.prim_func
def unpack(A: T.StridedTensor((3, width), (pitch, 1), T.int4), B: T.Tensor((3, width), T.int8)):
    for row in T.thread_binding(3, thread="blockIdx.x"):
        for me in T.thread_binding(32, thread="threadIdx.x"):
            B[row, me] = A[row, me]


def expect(np, rng):
    values = rng.integers(-8, 8, (3, 22), dtype=np.int8)
    codes = values.view(np.uint8) & 15
    return {"A": codes[:, ::2] | codes[:, 1::2] << 4}, {"B": values}
