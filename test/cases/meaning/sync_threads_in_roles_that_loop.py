# what: roles meet at their bare barriers in `while` loops, in loops that they leave, and where one peels an iteration
import tilelang.language as T


@T.macro
def send(mailbox, value):
    mailbox[T.get_thread_binding()] = value + T.get_thread_binding()
    T.sync_threads()
    T.sync_threads()


@T.macro
def receive(mailbox, Sums, row):
    T.sync_threads()
    Sums[row, T.get_thread_binding() - 64] += mailbox[127 - T.get_thread_binding()]
    T.sync_threads()


@T.prim_func
def main(Next: T.Tensor((8,), "int32"), Sums: T.Tensor((4, 64), "int32")):
    with T.Kernel(1, threads=128):
        sends = T.get_thread_binding() < 64
        mailbox = T.alloc_shared((64,), "int32")
        count = T.alloc_shared((1,), "int32")
        if sends:
            ours = T.alloc_var("int32", init=1)
            while ours < 8:
                send(mailbox, ours)
                ours = Next[ours]
        else:
            theirs = T.alloc_var("int32", init=1)
            while theirs < 8:
                receive(mailbox, Sums, 0)
                theirs = Next[theirs]
        count[0] = Next[1]
        if sends:
            for k in range(8):
                if Next[k] > 6:
                    break
                send(mailbox, k)
        else:
            for k in range(8):
                if Next[k] > 6:
                    break
                receive(mailbox, Sums, 1)
        T.sync_threads()
        if sends:
            for k in range(count[0]):
                send(mailbox, k)
        else:
            for k in range(count[0]):
                receive(mailbox, Sums, 2)
        T.sync_threads()
        if sends:
            send(mailbox, 9)
            for k in range(2):
                send(mailbox, k)
        else:
            for _ in range(3):
                receive(mailbox, Sums, 3)


def expect(np, rng):
    inputs = {"Next": np.arange(2, 10, dtype=np.int32), "Sums": np.zeros((4, 64), np.int32)}
    sent = [(1, 3, 5, 7), range(5), range(3), (9, 0, 1)]
    return inputs, {"Sums": np.array([sum(each) + len(each) * np.arange(64)[::-1] for each in sent], np.int32)}
