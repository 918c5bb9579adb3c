# RUN: not tirc-opt %s --entry store -D pieces=4 -D guarded=4 --through check-tile-bounds 2>&1 | FileCheck %s
# RUN: tirc check %s --entry store -D pieces=1 -D guarded=4 --arch sm_90a 2>&1 | count 0
# RUN: tirc check %s --entry store -D pieces=4 -D guarded=1 --arch sm_90a 2>&1 | count 0
import tilelang.language as T


def store(pieces, guarded):
    @T.prim_func
    def main(A: T.Tensor((16, 64), T.float16)):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((16, 64), T.float16)
            thread = T.get_thread_binding()
            T.clear(tile)
            for piece in T.serial(pieces):
                if piece < guarded:
                    # CHECK: [[@LINE+1]]:{{.*}} error: this stores {{.*}}'tile'
                    tile[thread // 8, 64 * piece + thread % 8] = 1
            T.copy(tile, A)

    return main
