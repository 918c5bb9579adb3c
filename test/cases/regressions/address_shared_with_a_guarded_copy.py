# what: two copies share part of an address, whose bits are disjoint only under the first one's guard
import tilelang
import tilelang.language as T



@T.prim_func
def generated(
    In8: T.Tensor((15, 16,), "bfloat16"),
    In13: T.Tensor((T.dynamic("In13_0", "int64"),), "int64"),
    In14: T.Tensor((T.dynamic("In14_0", "int64"), T.dynamic("In14_1", "int64"),), "bfloat16"),
    In16: T.Tensor((5, 16,), "bfloat16"),
    In18: T.Tensor((15, 32,), "bfloat16"),
    Out21: T.Tensor((10, 16,), "float32"),
):
    with T.Kernel(1, 1, 2, threads=(33,)) as (bx, by, bz):
        block = (bz * 1 + by) * 1 + bx
        thread = T.get_thread_binding()
        f5 = T.alloc_fragment((5, 64), "float32")
        T.annotate_layout({f5: T.Fragment((5, 64), forward_thread_fn=lambda i, j: i % 1 * 3 + j // 4 % 3)})
        s7 = T.alloc_shared((5, 16), "bfloat16")
        s17 = T.alloc_shared((16, 32), "bfloat16")
        for k1 in T.Pipelined(T.min(bz + 2, 3), num_stages=2):
            m4 = T.alloc_var("int32", init=1)
            T.copy(In8[m4 * 5, bx * 16,], s7)
            for k9 in T.Pipelined(T.min(m4 + 0, 1), num_stages=4):
                s12 = T.alloc_shared((32, 24), "bfloat16")
                T.copy(In14[bx * 32, In13[k9] * 24,], s12)
                T.gemm(s7, s12[0:0 + 32, 0:0 + 16], f5[0:0 + 5, 2 * 1:2 * 1 + 32], transpose_A=False, transpose_B=True, clear_accum=True, policy=T.GemmWarpPolicy.FullRow)
                s15 = T.alloc_shared((5, 16), "bfloat16")
                T.copy(In16[bx * 5:bx * 5 + 5, k9 * 16:k9 * 16 + 16], s15)
                T.copy(In18[k9 * 16, by * 32,], s17)
                T.gemm(s15, s17, f5[0:0 + 5, 2 * 1:2 * 1 + 32], transpose_A=False, transpose_B=False, clear_accum=False, policy=T.GemmWarpPolicy.Square)
        s19 = T.alloc_shared((5, 16), "float32")
        T.annotate_layout({s19: tilelang.layout.make_quarter_bank_swizzled_layout(s19)})
        T.copy(Out21[block * 5:block * 5 + 5, 0:0 + 16], s19)


def expect(np, rng):
    # Only the simulator's checks matter: the accumulators are never stored.
    inputs = {
        "In8": np.zeros((15, 16), np.float32),
        "In13": np.zeros((1,), np.int64),
        "In14": np.zeros((32, 24), np.float32),
        "In16": np.zeros((5, 16), np.float32),
        "In18": rng.integers(1, 99, (15, 32)).astype(np.float32),
        "Out21": np.zeros((10, 16), np.float32),
    }
    return inputs, {"Out21": inputs["Out21"]}
