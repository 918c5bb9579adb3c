"""PyTorch's tensors, streams, graphs and compiler. Without a GPU, those that can run in the simulator."""

import importlib.util
import sys
import unittest

if importlib.util.find_spec("torch") is None:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

import torch
from kernels import T, add, column_sums, reversed_bits, scale, scale_into, tilelang, tuned_scale

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
needs_gpu = unittest.skipUnless(HAS_GPU, "needs a GPU")


def numbers(*shape, dtype=torch.float32):
    return torch.randint(-8, 8, shape, device=DEVICE).to(dtype)


class Tensors(unittest.TestCase):
    def test_torch_dtypes(self):
        for dtype in torch.bfloat16, torch.float8_e4m3fn:
            x = numbers(40, dtype=dtype)
            result = scale(40, dtype=dtype)(x)
            self.assertEqual((result.dtype, result.float().tolist()), (dtype, (2 * x.float()).tolist()))

    def test_a_parameter_that_needs_gradients_is_read(self):
        x = torch.nn.Parameter(numbers(40))
        self.assertTrue(torch.equal(scale(40)(x), 2 * x))

    def test_strided_views(self):
        stride = T.dynamic("stride")

        @T.prim_func
        def gather(A: T.StridedTensor((8,), (stride,), "float32"), B: T.Tensor((8,), "float32")):
            with T.Kernel(1, threads=32):
                T.copy(A, B)

        column = numbers(8, 5)[:, 0]
        self.assertTrue(torch.equal(tilelang.compile(gather, 1)(column), column))

    def test_the_profiler(self):
        profiler = scale(40).get_profiler()
        profiler.assert_allclose(lambda x: 2 * x)
        with self.assertRaisesRegex(AssertionError, "mismatched"):
            profiler.assert_allclose(lambda x: 3 * x)
        self.assertGreater(profiler.do_bench(warmup=1, rep=1), 0)

    def test_cuda_source(self):
        x = torch.tensor([1, 2, 3], dtype=torch.int32, device=DEVICE)
        self.assertEqual(reversed_bits(3)(x).tolist(), [128, 64, 192])


@needs_gpu
class Gpu(unittest.TestCase):
    def test_a_call_goes_on_the_current_stream(self):
        kernel, x = scale(40), torch.zeros(40, device="cuda")
        kernel(x)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            self.assertEqual(kernel(x.fill_(1)).sum().item(), 80)

    def test_a_graph_whose_capture_makes_the_first_call(self):
        x, graph = numbers(3, 44), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = scale(132, 5.0)(add(x, x, 1.0).flatten())
        x.copy_(numbers(3, 44))
        graph.replay()
        self.assertTrue(torch.equal(y, 10 * x.flatten()))

    def test_a_long_sum_takes_its_workspace_from_the_pool_also_in_a_graph(self):
        x, graph = numbers(1 << 17, 64), torch.cuda.CUDAGraph()
        kernel = column_sums(1 << 17, 64)
        self.assertEqual(kernel.get_kernel_source().count(".entry"), 2)
        with torch.cuda.graph(graph):
            y = kernel(x)
        for _ in range(2):
            x.copy_(numbers(1 << 17, 64))
            graph.replay()
            self.assertTrue(torch.equal(y, x.sum(0)) and torch.equal(kernel(x), y))

    def test_tuning_times_the_configurations_that_compile(self):
        kernel, x = tuned_scale(4096), numbers(4096)
        self.assertIn(kernel.config["block"], (32, 64))
        self.assertGreater(kernel.latency, 0)
        self.assertTrue(torch.equal(kernel(x), 3 * x))


class Compiled(unittest.TestCase):
    def check(self, function, reference, *shapes, **options):
        torch._dynamo.reset()
        compiled = torch.compile(function, fullgraph=True, backend="inductor" if HAS_GPU else "aot_eager", **options)
        for shape in shapes:
            x = numbers(*shape)
            self.assertTrue(torch.equal(compiled(x), reference(x)))

    def test_a_kernel_made_beforehand_with_a_dynamic_size(self):
        kernel = scale(T.dynamic("n"))
        self.check(lambda x: kernel(x + 1) - 1, lambda x: 2 * x + 1, [40], [50], [60])

    def test_a_factory_called_inside(self):
        self.check(lambda x: scale(x.shape[0], dtype=x.dtype)(x) + 1, lambda x: 2 * x + 1, [40], [50])

    def test_a_dtype_of_the_language_as_an_argument(self):
        self.check(lambda x: scale(40, dtype=T.float16)(x.half()).float(), lambda x: 2 * x, [40])

    def test_an_eager_function(self):
        self.check(lambda x: add(x, x.abs(), alpha=2.0), lambda x: x + 2 * x.abs(), [3, 44], [2, 44])

    def test_a_kernel_that_writes_its_argument(self):
        def function(x):
            y = torch.empty_like(x)
            scale_into(40)(x, y)
            return y + x

        self.check(function, lambda x: 3 * x, [40])

    def test_a_tuned_factory(self):
        self.check(lambda x: tuned_scale(40)(x), lambda x: 3 * x, [40])

    @needs_gpu
    def test_with_graphs(self):
        self.check(lambda x: scale(40)(x + 1), lambda x: 2 * x + 2, *[[40]] * 4, options={"triton.cudagraphs": True})


unittest.main()
