# what: a buffer whose shape differs from block to block is refused
# error: the shape of 'S' depends on 'bx'
from tvm.script import tir as T


@T.prim_func
def grow(A: T.Buffer((4,), "float32")):
    for bx in T.thread_binding(4, thread="blockIdx.x"):
        with T.block("tile"):
            S = T.alloc_buffer((bx + 1,), "float32", scope="shared")  # <- here
            S[bx] = A[bx]
            A[bx] = S[bx] + 1
