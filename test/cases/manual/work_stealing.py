# what: blocks cancel those that have not started and do their work, so each tile is done once
# arch: sm_100a sm_120a
import tilelang.language as T


@T.prim_func
def steal(Visits: T.Tensor((3, 11), T.int32)):
    with T.Kernel(11, 3, threads=32) as (bx, by):
        reply = T.alloc_shared((4,), T.uint32)
        answered = T.alloc_barrier(1)
        if T.shuffle_elect(0):
            turn = T.alloc_var(T.int32, init=0)
            T.atomic_add(Visits[by, bx], 1)
            while turn >= 0:
                T.mbarrier_arrive_expect_tx(answered, 16)
                T.clc_try_cancel(reply, answered)
                T.mbarrier_wait_parity(answered, turn % 2)
                if T.clc_is_canceled(reply) == 0:
                    break
                T.atomic_add(Visits[T.clc_get_first_ctaid_y(reply), T.clc_get_first_ctaid_x(reply)], 1)
                turn += 1


def expect(np, rng):
    return {"Visits": np.zeros((3, 11), np.int32)}, {"Visits": np.ones((3, 11), np.int32)}
