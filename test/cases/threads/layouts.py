# what: an author's layouts place a fragment's elements, a loop's iterations and a tensor's elements
import tilelang.language as T


@T.prim_func
def place(A: T.Tensor((8, 16), T.int32), Turned: T.Tensor((8, 16), T.int32), Who: T.Tensor((2, 8, 16), T.int32)):
    with T.Kernel(1, threads=32):
        held = T.alloc_fragment((8, 16), T.int32)
        T.annotate_layout(
            {
                held: T.Fragment((8, 16), forward_fn=lambda i, j: (j // 4 * 8 + i, j % 4)),
                Turned: T.Layout((8, 16), lambda i, j: [j, i]),
            }
        )
        T.copy(A, held)
        for i, j in T.Parallel(8, 16):
            Who[0, i, j] = T.get_thread_binding() + held[i, j] * 100
        T.copy(held, Turned)
        by_columns = T.Fragment((8, 16), forward_thread_fn=lambda i, j: j * 2 + i % 2, forward_index_fn=lambda i, j: i // 2)
        for i, j in T.Parallel(8, 16, loop_layout=by_columns):
            Who[1, i, j] = T.get_thread_binding()


def expect(np, rng):
    a = rng.integers(0, 99, (8, 16), dtype=np.int32)
    i, j = np.indices((8, 16), np.int32)
    return {"A": a}, {"Turned": a.T.reshape(8, 16), "Who": np.stack([j // 4 * 8 + i + a * 100, j * 2 + i % 2])}
