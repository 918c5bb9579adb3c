# RUN: tirc %s --arch sm_80 --keep-tiles --emit ptx -o - | FileCheck %s
# Eight lanes share each row, so four rows take three shuffles each.
# CHECK-COUNT-12: shfl.sync
# CHECK-NOT: shfl.sync
import tilelang.language as T


@T.prim_func
def peaks(X: T.Tensor((64, 128), "float32"), Y: T.Tensor((64,), "float32")):
    with T.Kernel(1, threads=128):
        x = T.alloc_fragment((64, 128), "float32")
        y = T.alloc_fragment((64,), "float32")
        T.copy(X, x)
        T.reduce_max(x, y, dim=1)
        T.copy(y, Y)
