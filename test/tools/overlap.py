"""A call whose tensors overlap gets the result that separate ones would, or a status."""
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %linked_simulator

import ctypes
import json
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).parent / "Inputs" / "in_place.py"
LIBRARIES = sys.argv[1:]
INVALID_ARGUMENT = 1
NAMES = [line.split()[0] for line in subprocess.check_output(["tirc", "list", KERNELS], text=True).splitlines()]
RIGHT, REFUSED = NAMES[: NAMES.index("stencil")], NAMES[NAMES.index("stencil") :]


def aligned(values):
    room = np.zeros(values.nbytes + 256, np.uint8)
    start = -room.ctypes.data % 256
    copy = room[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


class Calls:
    options: tuple[str, ...]

    @classmethod
    def setUpClass(cls):
        stem, entries = cls.__name__, [f"--entry={name}" for name in NAMES]
        subprocess.run(["tirc", KERNELS, *entries, *cls.options, "--name=k", "-o", f"{stem}.o"], check=True)
        subprocess.run(["cc", "-shared", f"{stem}.o", *LIBRARIES, "-Wl,-Bsymbolic", "-o", f"{stem}.so"], check=True)
        cls.library = ctypes.CDLL(f"./{stem}.so")

    def text(self, function):
        getattr(self.library, function).restype = ctypes.c_char_p
        return getattr(self.library, function)().decode()

    def arguments(self, name):
        random, made = np.random.default_rng(0), []
        for parameter in json.loads(self.text(f"k_{name}_signature"))["parameters"]:
            shape = [each if isinstance(each, int) else 250 for each in parameter.get("shape", [])]
            if parameter["kind"] == "size":
                made.append(250)
            elif parameter["type"] == "int32":
                made.append(aligned(random.permutation(shape[0]).astype(np.int32)))
            else:
                made.append(aligned(random.uniform(-1, 1, shape).astype(parameter["type"])))
        return made

    def call(self, name, *arguments):
        words = [ctypes.c_void_p(each if isinstance(each, int) else each.ctypes.data) for each in arguments]
        return getattr(self.library, f"k_{name}")(*words, None)

    def in_place(self, name):
        """The arguments with the first tensor again as the last, and that one's place."""
        arguments = self.arguments(name)
        last = max(place for place, each in enumerate(arguments) if not isinstance(each, int))
        arguments[last] = arguments[0]
        return arguments, last

    def test_in_place_gives_the_result_of_separate_tensors(self):
        for name in RIGHT:
            with self.subTest(name):
                separate, (together, last) = self.arguments(name), self.in_place(name)
                self.assertEqual(self.call(name, *separate), 0, self.text(f"k_{name}_last_error"))
                self.assertEqual(self.call(name, *together), 0, self.text(f"k_{name}_last_error"))
                for place in range(1, last + 1):
                    self.assertEqual(together[place].tobytes(), separate[place].tobytes())

    def test_an_overlap_that_would_matter_is_refused(self):
        for name in REFUSED:
            with self.subTest(name):
                arguments, _ = self.in_place(name)
                self.assertEqual(self.call(name, *arguments), INVALID_ARGUMENT)
                self.assertRegex(self.text(f"k_{name}_last_error"), "'[BD]' is written, so it must not overlap 'A',")

    def test_in_place_means_element_on_element(self):
        memory, weights = aligned(np.ones(1024, np.float32)), aligned(np.ones(128, np.float32))
        self.assertEqual(self.call("elementwise", memory, weights, memory[512:]), 0)
        self.assertEqual(self.call("elementwise", memory, memory, memory[512:]), 0)
        self.assertEqual(self.call("elementwise", memory, weights, memory[508:]), INVALID_ARGUMENT)
        self.assertIn("unless it has the same address and strides", self.text("k_elementwise_last_error"))
        self.assertEqual(self.call("elementwise", memory, memory[512:], memory[512:]), INVALID_ARGUMENT)

    def test_a_later_kernel_may_overwrite_any_part_of_an_input(self):
        memory = aligned(np.arange(576, dtype=np.float32))
        self.assertEqual(self.call("two_kernels", memory, memory[64:]), 0)
        self.assertEqual(memory[64:].tolist(), list(range(511, -1, -1)))

    def test_tensors_that_are_declared_to_alias_are_kept_in_order(self):
        source, both, _, result = self.arguments("declared_to_alias")
        self.assertEqual(self.call("declared_to_alias", source, both, both, result), 0)
        self.assertEqual(result.tolist(), source[::-1].tolist())

    def test_two_outputs_in_place_at_once(self):
        separate, (total, x, _, _) = self.arguments("residual"), self.arguments("residual")
        self.assertEqual(self.call("residual", *separate), 0)
        self.assertEqual(self.call("residual", total, x, x, total), 0)
        self.assertEqual((x.tobytes(), total.tobytes()), (separate[2].tobytes(), separate[3].tobytes()))
        self.assertEqual(self.call("residual", total, x, x, x), INVALID_ARGUMENT)


class Ampere(Calls, unittest.TestCase):
    options = ("--arch=sm_80",)


class Hopper(Calls, unittest.TestCase):
    options = ("--arch=sm_90a",)


class Literal(Calls, unittest.TestCase):
    options = ("--arch=sm_90a", "-O0")


unittest.main(argv=sys.argv[:1])
