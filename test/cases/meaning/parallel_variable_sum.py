# what: a variable holds one thread's share of a parallel loop, which is not the whole
# error: each thread has its own
import tilelang.language as T


@T.prim_func
def main(A: T.Tensor((256,), "float32"), B: T.Tensor((4,), "float32")):
    with T.Kernel(1, threads=128):
        total = T.alloc_var("float32")
        short = T.alloc_var("float32")
        found = T.alloc_var("int32")
        largest = T.alloc_local((1,), "float32")
        largest[0] = 0
        for i in T.Parallel(256):
            total += A[i]  # <- here
        for i in T.Parallel(64):
            short += A[i]  # <- here
        for i in T.Parallel(256):
            if A[i] < 0:
                found = 1  # <- here
        for i in T.Parallel(256):
            largest[0] = T.max(largest[0], A[i])  # <- here
        if T.get_thread_binding() == 0:
            B[0] = total
            T.atomic_add(B[1], short)
        B[2] = found
        B[3] = largest[0]
