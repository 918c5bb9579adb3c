"""Past each stated limit comes a located error, and below the limits the cost keeps in step with the input.

Every run has 4 GB of address space and a few seconds of processor time.
"""
# RUN: %python %s

import os
import resource
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

SECONDS = 20  # The slowest takes about 3 on an idle machine.
STEPS = "more than 20000000 steps"


def kernel(body, top=""):
    return f"""import tilelang.language as T
{top}
@T.prim_func
def k(A: T.Tensor((1024, 1024), "float32"), H: T.Tensor((1024, 1024), "float16"), I: T.Tensor((1024,), "int32"),
      Wide: T.Tensor((100000, 100000), "float32")):
    with T.Kernel(1, threads=128):
        t = T.get_thread_binding()
{textwrap.indent(body, " " * 8)}
"""


def value(expression, top=""):
    return kernel("A[0, t] = len(str(x))", f"{top}\nx = {expression}")


def call(body):
    return value("f(400)", f"def f(n):\n{textwrap.indent(body, ' ')}")


def macro(body):
    return kernel("m(A, 60)", f"@T.macro\ndef m(A, depth):\n{textwrap.indent(body, ' ')}")


def repeat(text, count):
    return "\n".join(text.format(i=i, next=i + 1) for i in range(count))


def nest(head, depth, body):
    return "".join(f"{' ' * i}{head.format(i=i)}\n" for i in range(depth)) + textwrap.indent(body, " " * depth)


REFUSED = {
    "brackets": (value("(" * 300 + "1" + ")" * 300), "limit of 200 levels"),
    "chain": (value("+".join("1" * 3000)), "limit of 2000 links"),
    "recursion": (call("return f(n)"), "calls nest more than 500"),
    "endless loop": (call("while True: pass"), STEPS),
    "endless errors": (call("while n == 400:\n try: f(399)\n except KeyError: pass\nf(n - 1) if n else {}[0]"), STEPS),
    "long list": (value("[0] * 10**11"), "more than 4194304 items"),
    "long integer": (value("9 ** 9 ** 12"), "more than 65536 bits"),
    "many lists": (value("[[0] * 4_000_000 for _ in range(10**6)]"), STEPS),
    "many strings": (value("['x' * 4_000_000 + str(i) for i in range(10**5)]"), STEPS),
    "many integers": (value("[(1 << 60000) + i for i in range(4_000_000)]"), STEPS),
    "many classes": (value("[f() for _ in range(10**7)]", "def f():\n class C: pass\n return C"), STEPS),
    "shared tuples": (call("x = ()\nfor _ in range(n): x = (x, x)\nreturn hash(x)"), STEPS),
    "many statements": (macro("A[0, 0] = 1\nif depth:\n m(A, depth - 1)\n m(A, depth - 1)"), STEPS),
    "large expression": (kernel("I[t] = f(t)", "def f(x):\n while True: x = x * x"), "expression is too large"),
    "nested loops": (kernel("for i in T.grid(*[2] * 5000):\n A[0, t] += 1"), "loops nest more than 200"),
    "nested branches": (macro("if depth:\n" + nest(" if A[0, 0] > 0:", 50, " m(A, depth - 1)")), "more than 2048"),
    "nested loads": (kernel("I[t] = " + "I[" * 30 + "t" + "]" * 30), "loads nest more than 6"),
    "fragment": (kernel('T.clear(T.alloc_fragment((10**5, 10**5), "float32"))'), "too large for its memory"),
    "local array": (kernel('T.clear(T.alloc_local((10**6,), "float32"))'), "too large for its memory"),
    "shared tile": (kernel('T.copy(Wide, T.alloc_shared(Wide.shape, "float32"))'), "bytes of shared memory"),
    "reduction": (kernel("T.reduce_sum(Wide, Wide[0, :], dim=0)"), "too large for its memory"),
}

EXCHANGE = "s[t] = 1\nA[0, t] = s[127 - t]"
ACCEPTED = {
    "long unrolled loop": kernel("for i in T.unroll(10**9):\n A[0, t] += i"),
    "nested unrolled loops": kernel(nest("for i{i} in T.unroll(1000):", 3, "A[0, t] += i0 + i1 + i2")),
    "many unrolled loops": kernel(repeat("for i in T.unroll(20000):\n A[{i}, t] += i", 100)),
    "long vector": kernel("for i in T.vectorized(10**6):\n A[t, i] = 0"),
    "long parallel loop": kernel("for i, j in T.Parallel(10**5, 10**5):\n Wide[i, j] = 0"),
    "divergent nest": kernel('s = T.alloc_shared((128,), "float32")\n' + nest("if I[t + {i}] > 0:", 60, EXCHANGE)),
    "chain of names": kernel("x0 = t\n" + repeat("x{next} = x{i} * x{i} + x{i} // 3", 200) + "\nI[t] = x200"),
}

TILES = """s = T.alloc_shared((8, 64), "float32")
f = T.alloc_fragment((8,), "float32")
T.copy(A[{i}, 0], s)
T.reduce_max(s, f)
T.copy(f, Wide[{i}, 0])"""
PRODUCTS = """a = T.alloc_shared((64, 64), "float16")
for step in T.Pipelined(4, num_stages=2):
 T.copy(H[{i}, step * 64], a)
 T.gemm(a, a, c)"""
GROWING = {
    "statements": lambda scale: kernel(repeat("A[{i}, t] = A[{next}, t] * 2", 50 * scale)),
    "tiles": lambda scale: kernel(repeat(TILES, 10 * scale)),
    "products": lambda scale: kernel(
        f'c = T.alloc_fragment((64, 64), "float32")\nT.clear(c)\n{repeat(PRODUCTS, 3 * scale)}\nT.copy(c, A[0, 0])'
    ),
    "definitions": lambda scale: value(f"v{500 * scale}", "v0 = 1\n" + repeat("v{next} = v{i} + 1", 500 * scale)),
}


def restrict():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


class Limits(unittest.TestCase):
    def compile(self, source, status):
        """Returns the messages, and the resources used."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.py").write_text(source)
            command = ["tirc", "k.py", "--arch=sm_90a", "-o", "k.ptx"]
            environment = {name: text for name, text in os.environ.items() if name != "TIRC_VERIFY"}
            tirc = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, preexec_fn=restrict)
            with tirc.stderr:
                messages = tirc.stderr.read().decode()
            _, ending, usage = os.wait4(tirc.pid, 0)
        tirc.returncode = os.waitstatus_to_exitcode(ending)
        self.assertEqual(tirc.returncode, status, messages[:500])
        return messages, usage

    def test_file_size(self):
        self.assertIn("k.py: error: this file is over the limit of 8 MiB", self.compile("#" * 9_000_000, 1)[0])

    def test_errors(self):
        for name, (source, message) in REFUSED.items():
            with self.subTest(name):
                self.assertRegex(self.compile(source, 1)[0][:500], rf"^k\.py:\d+:\d+: error: .*{message}")

    def test_large_programs(self):
        for name, source in ACCEPTED.items():
            with self.subTest(name):
                self.compile(source, 0)

    def test_growth(self):
        for name, source in GROWING.items():
            with self.subTest(name):
                usual, tenfold = (self.compile(source(scale), 0)[1] for scale in (1, 10))
                # A quadratic cost would be a hundredfold; the margin is for a busy machine.
                self.assertLess(tenfold.ru_utime, 40 * max(usual.ru_utime, 0.03))
                self.assertLess(tenfold.ru_maxrss, 10 * usual.ru_maxrss)


unittest.main()
