"""The stand-in for TileLang, on NumPy arrays in the simulator."""

import concurrent.futures
import copy
import dataclasses
import enum
import errno
import linecache
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import tirc
from kernels import T, add, make_scale, reversed_bits, scale, scale_into, tilelang, tuned_scale
from tirc import cache, compiler, session

X = np.arange(50, dtype=np.float32)
OFFSET = 1


class Sign(enum.Enum):
    PLUS = 1
    MINUS = -1


@dataclasses.dataclass(frozen=True)
class Settings:
    size: int
    sign: Sign

    def apply(self, value):
        return value * self.sign.value + OFFSET


def transform(settings, finish=lambda value: value):
    @T.prim_func
    def main(A: T.Tensor((settings.size,), "float32"), B: T.Tensor((settings.size,), "float32")):
        with T.Kernel(1, threads=32):
            for i in T.Parallel(settings.size):
                B[i] = finish(settings.apply(A[i]))

    return tilelang.compile(main, out_idx=1)


class OnlyDLPack:
    def __init__(self, array):
        self.__array = array

    def __dlpack__(self, **options):
        return self.__array.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class Layer:
    factor = 5.0

    @classmethod
    @tilelang.jit(out_idx=1)
    def factory(cls, n):
        return make_scale(n, cls.factor)

    @tilelang.jit
    def forward(self, A: T.Tensor((50,), "float32")):
        B = T.empty((50,), "float32")
        with T.Kernel(1, threads=32):
            for i in T.Parallel(50):
                B[i] = A[i] * self.factor
        return B


CELL = """
@tilelang.jit
def size(A):
    A: T.Tensor[({},), T.float32]
    B = T.empty((1,), T.int32)
    with T.Kernel(1, threads=1):
        B[0] = A.shape[0]
    return B
"""


def run_cell(text, name="<cell>"):
    exec(compile(text, name, "exec"), names := {"T": T, "tilelang": tilelang, "__name__": "__main__"})
    return names["size"]


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


class Calls(unittest.TestCase):
    def test_a_factory_returns_its_outputs_and_is_called_once(self):
        self.assertEqual(scale(50)(X).tolist(), (2 * X).tolist())
        self.assertIs(scale(50), scale(50))

    def test_arguments_by_keyword(self):
        result = np.zeros_like(X)
        scale_into(n=50)(B=result, A=X)
        self.assertEqual(result.tolist(), (2 * X).tolist())

    def test_an_outputs_shape_follows_a_dynamic_size(self):
        kernel = scale(T.dynamic("n") * 2)
        for size in 2, 50:
            self.assertEqual(kernel(X[:size]).tolist(), (2 * X[:size]).tolist())

    def test_an_eager_function_takes_its_constants_from_the_tensors(self):
        for shape in (5, 10), (2, 25):
            x = X.reshape(shape)
            self.assertEqual(add(x, x, alpha=0.5).tolist(), (1.5 * x).tolist())

    def test_the_sizes_of_a_packed_tensor_count_elements(self):
        n, stride = T.dynamic("n, stride")

        @T.prim_func
        def main(A: T.StridedTensor((2, n), (stride, 1), "int4"), B: T.Tensor((2,), "int32")):
            with T.Kernel(1, threads=1):
                B[0], B[1] = n, A[1, 1]

        packed = np.uint8([[0, 0, 0], [0x50, 0, 0]])[:, :2]
        self.assertEqual(tilelang.compile(main, 1)(packed).tolist(), [4, 5])

    def test_a_pointer_takes_a_tensor_or_an_address(self):
        @T.prim_func
        def main(address: T.ptr, B: T.Tensor((50,), "float32")):
            A = T.make_tensor(address, (50,), "float32")
            with T.Kernel(1, threads=32):
                T.copy(A, B)

        for given in X, X.ctypes.data:
            tilelang.compile(main)(given, result := np.zeros_like(X))
            self.assertEqual(result.tolist(), X.tolist())

    def test_the_simplifier_drops_a_tensor_that_is_not_used(self):
        @tilelang.transform.simplify_prim_func
        def make():
            @T.prim_func
            def main(A: T.Tensor((50,), "float32"), Bias: T.Tensor((1,), "float32"), B: T.Tensor((50,), "float32")):
                with T.Kernel(1, threads=32):
                    T.copy(A, B)

            return main

        self.assertEqual(tilelang.compile(make(), 1)(X).tolist(), X.tolist())

    def test_dataclasses_enums_methods_and_lambdas(self):
        shift = 10
        kernel = transform(Settings(50, Sign.MINUS), lambda value: value + shift)
        self.assertEqual(kernel(X).tolist(), (11 - X).tolist())

    def test_an_object_of_another_package_is_asked(self):
        table = np.array([3, 7])

        def make():
            @T.prim_func
            def main(B: T.Tensor((1,), "int32")):
                with T.Kernel(1, threads=1):
                    B[0] = int(table.sum())

            return tilelang.compile(main, out_idx=0)

        self.assertEqual(make()().tolist(), [10])
        table[0] = 4
        self.assertEqual(make()().tolist(), [11])

    def test_tuning_without_a_gpu_takes_the_first_configuration_that_compiles(self):
        with mock.patch.object(compiler, "gpus", tuple):
            kernel = tuned_scale(50)
        self.assertEqual((kernel.config, kernel(X).tolist()), ({"block": 32}, (3 * X).tolist()))

    def test_cuda_source_with_standard_headers(self):
        self.assertEqual(reversed_bits(3)(np.int32([1, 2, 3])).tolist(), [128, 64, 192])

    def test_the_source_is_ptx(self):
        self.assertIn(".entry", scale(50).get_kernel_source())

    def test_a_kernel_is_defined_with_what_an_object_then_holds(self):
        table, funcs = np.array([0]), []
        for table[0] in 1, 2:  # noqa: B020

            @T.prim_func
            def main(B: T.Tensor((1,), "int32")):
                with T.Kernel(1, threads=1):
                    B[0] = int(table.sum())

            funcs.append(main)
        self.assertEqual([kernel().item() for kernel in tilelang.par_compile(funcs, 0)], [1, 2])

    def test_a_cell_that_is_run_again_with_another_annotation(self):
        for size in 10, 20:
            text = CELL.format(size)
            linecache.cache["<cell>"] = len(text), None, text.splitlines(True), "<cell>"
            self.assertEqual(run_cell(text)(X[:size]).item(), size)

    def test_methods_and_a_copy_of_their_object(self):
        layer = Layer()
        layer.kernel = Layer.factory(50)
        for call in layer.kernel, layer.forward, copy.deepcopy(layer).kernel:
            self.assertEqual(call(X).tolist(), (5 * X).tolist())

    def test_a_change_to_the_object_gives_another_kernel(self):
        class Sharper(Layer):
            factor = 6.0

        layer = Layer()
        for factor in 2.0, 3.0, 2.0:
            layer.factor = Sharper.factor = factor
            for call in layer.forward, Sharper.factory(50):
                self.assertEqual(call(X).tolist(), (factor * X).tolist())
        self.assertIs(Sharper.factory(50), Sharper.factory(50))

    def test_a_change_to_anything_that_the_factory_names_gives_another_kernel(self):
        class Node:
            def __init__(self, inner):
                self.inner = inner

        table, calls, shift = np.zeros(3), [], 0
        tree = Node(Node([Node({"leaf": Node(1.0)})]))
        leaf = tree.inner.inner[0].inner["leaf"]

        def helper():
            return OFFSET + shift

        @tilelang.jit(out_idx=[1])
        def factory(size):
            calls.append(size)
            return make_scale(size, helper() + float(table.sum()) + tree.inner.inner[0].inner["leaf"].inner)

        self.assertEqual(factory(50)(X)[1], 2)
        self.enterContext(mock.patch.dict(globals(), OFFSET=2))
        self.assertEqual(factory(50)(X)[1], 3)
        shift = 4
        self.assertEqual(factory(50)(X)[1], 7)
        table[1] = 8
        self.assertEqual(factory(50)(X)[1], 15)
        leaf.inner = 17.0
        self.assertEqual(factory(50)(X)[1], 31)
        leaf.unused, leaf.inner = 0, float("17")
        factory(10), factory(50)
        self.assertEqual(calls, [50] * 5 + [10])

    def test_an_eager_function_sees_a_change_through_its_macro(self):
        settings = {"value": 1}

        @T.macro
        def fill(B):
            B[0] = settings["value"]

        @tilelang.jit
        def eager(A):
            A: T.Tensor[(50,), T.float32]
            B = T.empty((1,), "int32")
            with T.Kernel(1, threads=1):
                fill(B)
            return B

        for settings["value"] in 1, 2:
            self.assertEqual(eager(X).item(), settings["value"])

    def test_a_tensor_with_nothing_but_dlpack(self):
        self.assertEqual(scale(T.dynamic("n"))(OnlyDLPack(read_only(X))).tolist(), (2 * X).tolist())
        x = X.reshape(5, 10)
        self.assertEqual(add(OnlyDLPack(x), x, 1).tolist(), (2 * x).tolist())

    def test_threads_compile_and_call_at_once(self):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda factor: scale(50, factor)(X)[1], [7.0, 8.0, 7.0, 8.0])
        self.assertEqual(list(results), [7, 8, 7, 8])

    def test_attributes_from_inside_and_outside(self):
        @T.prim_func
        def main(A: T.Tensor((1,), "int32")):
            T.annotate_pass_configs({tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True})
            B = T.empty((1,), "int32")
            with T.Kernel(1, threads=1):
                B[0] = A[0]
            return B

        self.assertEqual(main.attrs, {"global_symbol": "main", "tilelang_out_idx": [-1],
                                      "tilelang_pass_configs": {"tl.enable_fast_math": True}})
        kernel = tilelang.compile(make_scale(50).with_attr("tilelang_out_idx", [1]))
        self.assertEqual(kernel(X).tolist(), (2 * X).tolist())

    def test_lowering_is_for_the_architecture_that_is_named(self):
        with tilelang.tvm.target.Target({"kind": "cuda", "arch": "sm_86"}) as target:
            self.assertIn(".target sm_86", tilelang.lower(make_scale(50)).kernel_source)
        self.assertEqual(target.attrs["max_shared_memory_per_block"], 99 << 10)
        self.assertFalse(tilelang.contrib.nvcc.have_tma(target))


class Errors(unittest.TestCase):
    def test_a_refusal_has_the_line_and_its_caret(self):
        with self.assertRaisesRegex(tirc.CompileError, r"kernels\.py:\d+:\d+: error: .*\n.*T\.Kernel.*\n +\^"):
            scale(50, block=4096)

    def test_a_wrong_tensor_is_named(self):
        with self.assertRaisesRegex(ValueError, r"'A' must have shape \(50\), but has \(49\)"):
            scale(50)(X[:49])
        with self.assertRaisesRegex(tirc.ArgumentError, "'A' must have type float32"):
            scale(50)(X.astype(np.float64))

    def test_an_argument_of_another_kind_is_named(self):
        with self.assertRaisesRegex(TypeError, "'B' must be a tensor, not list"):
            scale_into(50)(X, [0])
        with self.assertRaisesRegex(TypeError, "'alpha' must be a number, not str"):
            add(X.reshape(5, 10), X.reshape(5, 10), "1")

    def test_a_read_only_array_is_not_written(self):
        for wrap in np.asarray, OnlyDLPack:
            with self.assertRaisesRegex(tirc.ArgumentError, "'B' must be writable"):
                scale_into(50)(X, wrap(read_only(np.zeros_like(X))))

    def test_a_factory_raises_what_its_kernel_does(self):
        class Odd(Exception):
            pass

        def make(n):
            @T.prim_func
            def main(B: T.Tensor((n,), "int32")):
                assert n > 1, "too short"
                if n % 2:
                    raise Odd(n)

        with self.assertRaisesRegex(AssertionError, "too short"):
            make(1)
        with self.assertRaises(Odd):
            make(3)

    def test_a_kernel_that_tirc_cannot_build_does_not_stop_the_one_beside_it(self):
        @T.prim_func
        def unused(B: T.Tensor((1,), "int32")):
            raise ValueError("never compiled")

        @T.prim_func
        def main(B: T.Tensor((1,), "int32")):
            with T.Kernel(1, threads=1):
                B[0] = 1

        self.assertEqual(tilelang.compile(main, 0)().item(), 1)
        with self.assertRaisesRegex(ValueError, "never compiled"):
            tilelang.compile(unused)

    def test_a_call_outside_the_kernel_has_its_line(self):
        with self.assertRaisesRegex(tirc.CompileError, r"running_test\.py:\d+: error: .*dynamic size"):
            scale(T.dynamic("n", "float32"))

    def test_a_function_with_no_source(self):
        with self.assertRaisesRegex(tirc.CompileError, "whose source tirc needs"):
            run_cell(CELL.format(50), "<string>")(X)

    def test_the_simulator_reports_a_race(self):
        @T.prim_func
        def main(B: T.Tensor((1,), "int32")):
            with T.Kernel(2, threads=32) as block:
                B[0] = block * 32 + T.get_thread_binding()

        with self.assertRaisesRegex(tirc.LaunchError, "race"):
            tilelang.compile(main)(np.zeros(1, np.int32))

    def test_what_tirc_lacks_fails_where_it_is_used(self):
        from tilelang.carver.template import MatmulTemplate

        with self.assertRaisesRegex(ImportError, "tirc has no tilelang.carver.template.MatmulTemplate"):
            MatmulTemplate()


class Cache(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, TIRC_CACHE_DIR=str(self.folder / "cache")))
        self.runs = self.enterContext(mock.patch.object(compiler, "_run", wraps=compiler._run))

    def is_compiled(self, make, expected):
        """In what stands for a new process."""
        session._built.clear()
        self.runs.reset_mock()
        self.assertEqual(make()(X).tolist(), expected.tolist())
        return any("-o" in each.args for each in self.runs.call_args_list)

    def test_a_global_that_a_method_reads_is_in_the_key(self):
        def make():
            return transform(Settings(50, Sign.PLUS))

        self.assertTrue(self.is_compiled(make, X + 1))
        self.assertFalse(self.is_compiled(make, X + 1))
        with mock.patch.dict(globals(), OFFSET=5):
            self.assertTrue(self.is_compiled(make, X + 5))

    def test_a_header_that_a_header_includes_is_in_the_key(self):
        (headers := self.folder / "my#headers").mkdir()
        (self.folder / "outer.h").write_text('#include "inner.h"\n__device__ float f(float x) { return x + STEP; }\n')

        def make():
            @T.prim_func
            def main(A: T.Tensor((50,), "float32"), B: T.Tensor((50,), "float32")):
                with T.Kernel(1, threads=32):
                    for i in T.Parallel(50):
                        B[i] = T.call_extern("float32", "f", A[i])

            return tilelang.compile(main, 1, compile_flags=[f"-I{headers}", "-include", self.folder / "outer.h"])

        for step in 1, 2:
            (headers / "inner.h").write_text(f"#define STEP {step}\n")
            self.assertTrue(self.is_compiled(make, X + step))
        self.assertFalse(self.is_compiled(make, X + 2))

    def test_a_damaged_file_is_a_miss(self):
        def make():
            return tilelang.compile(make_scale(50, 4.0), 1)

        self.assertTrue(self.is_compiled(make, 4 * X))
        for file in cache.folder().iterdir():
            file.write_bytes(file.read_bytes()[:100])
        self.assertTrue(self.is_compiled(make, 4 * X))

    def test_a_folder_that_is_full_or_cannot_be_made_only_costs_time(self):
        def make():
            return tilelang.compile(make_scale(50, 4.0), 1)

        with mock.patch.object(os, "replace", side_effect=OSError(errno.ENOSPC, "full")):
            self.assertTrue(self.is_compiled(make, 4 * X))
        self.assertEqual(list(cache.folder().iterdir()), [])
        with mock.patch.dict(os.environ, TIRC_CACHE_DIR=f"{__file__}/cache"):
            self.assertTrue(self.is_compiled(make, 4 * X))

    def test_the_least_lately_used_go_first(self):
        paths = [cache.path_of(index) for index in range(4)]
        with mock.patch.dict(os.environ, TIRC_CACHE_MB="1"):
            for age, path in enumerate(paths):
                cache.write(path, bytes(300_000))
                os.utime(path, (age, age))
                cache.read(paths[0])
        self.assertEqual([each.exists() for each in paths], [True, False, True, True])


unittest.main()
