# what: tensor memory has 512 columns
# arch: sm_100a
# error: 640 columns of tensor memory
import tilelang.language as T


@T.prim_func
def hoard():
    with T.Kernel(1, threads=128):
        first = T.alloc_tmem((256, 256), T.float32)
        second = T.alloc_tmem((128, 256), T.float16)  # <- here
