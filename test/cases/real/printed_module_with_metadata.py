# what: the imports that TVM prints as comments also count after the metadata that script(show_meta=True) puts first
metadata = tvm.ir.load_json("""{"root_index": 0, "nodes": []}""")
# from tvm.script import ir as I
# from tvm.script import tirx as T


@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(Y: T.Buffer((32,), "int32")):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            Y[t] = t


def expect(np, rng):
    return {}, {"Y": np.arange(32, dtype=np.int32)}
