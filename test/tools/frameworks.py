"""Other projects' tools read what tirc writes. Each test needs its package from tools/requirements/test.txt."""
# RUN: rm -rf %t && mkdir %t && cd %t && env BRIDGE=%lib/libsimulator_bridge.so %python %s

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sysconfig
import unittest
from pathlib import Path

import numpy as np

INPUTS = Path(__file__).parent / "Inputs"
CUOBJDUMP = shutil.which("cuobjdump", path=os.pathsep.join(
    [os.environ["TIRC_TEST_TOOLKIT"] + "/bin", sysconfig.get_path("purelib") + "/nvidia/cu13/bin", os.environ["PATH"]]))


@unittest.skipUnless(importlib.util.find_spec("tvm_ffi"), "needs apache-tvm-ffi")
class TvmFfi(unittest.TestCase):
    def load(self, entry, *options):
        import tvm_ffi

        path = f"./{self._testMethodName}.so"
        subprocess.run(["tirc", INPUTS / "runs.py", "--entry", entry, "--arch=sm_80", *options, "-o", path], check=True)
        create = ctypes.CDLL(os.environ["BRIDGE"]).simulator_create
        create.restype = ctypes.c_void_p
        device = create(b"sm_80", ctypes.c_uint64(0), False, ctypes.c_uint64(10**8))
        getattr(ctypes.CDLL(path), f"{entry}_set_device")(ctypes.c_void_p(device))
        return tvm_ffi.load_module(path)

    def test_tensors_sizes_and_scalars(self):
        module = self.load("add_head")
        both, head = np.ones(8, np.float32), np.arange(5, dtype=np.float32)
        module.add_head(both, head, None, 0.5)
        module(both, head, np.zeros(3, np.float32), 2)
        self.assertEqual(both.tolist(), [1, 3.5, 6, 8.5, 11, 1, 1, 1])

        with self.assertRaisesRegex(TypeError, r"add_head: takes 4 arguments \(Both, Head, Tail, weight\), but got 1"):
            module.add_head(both)
        with self.assertRaisesRegex(TypeError, "'Head' must be a tensor"):
            module.add_head(both, 3, None, 1)
        with self.assertRaisesRegex(TypeError, "'weight' must be a number"):
            module.add_head(both, head, None, "heavy")
        with self.assertRaisesRegex(ValueError, "'Head' must have type float32, but has float64"):
            module.add_head(both, head.astype(np.float64), None, 1)

    def test_a_key_is_a_string_or_a_dtype(self):
        import tvm_ffi

        module = self.load("copy", "--each", "dtype='int8','bool','float64','bfloat16'")
        for name, key in (("int8", "int8"), ("bool", "bool"), ("float64", tvm_ffi.dtype("float64"))):
            source = np.arange(6).reshape(2, 3).astype(name)
            copy = np.zeros_like(source)
            module.copy(source, copy, key)
            self.assertEqual(copy.tolist(), source.tolist())
        for key in ("bfloat16", tvm_ffi.core.String("bfloat16")):
            with self.assertRaisesRegex(ValueError, "'A' must have type bfloat16, but has float64"):
                module.copy(source, copy, key)


@unittest.skipUnless(CUOBJDUMP, "needs cuobjdump")
class Cuobjdump(unittest.TestCase):
    def test_lists_every_image(self):
        for output, options, members in (("k.o", [], 1), ("k.fatbin", [], 1), ("k.so", ["--each=factor=1,2,3"], 3)):
            subprocess.run(["tirc", INPUTS / "scale.py", "-DN=8", *options, "-o", output], check=True)
            listing = subprocess.check_output([CUOBJDUMP, "--list-elf", "--list-ptx", output], text=True)
            for image in (".sm_80.cubin", ".sm_90a.cubin", ".sm_80.ptx"):
                self.assertEqual(listing.count(image), members, listing)


unittest.main()
