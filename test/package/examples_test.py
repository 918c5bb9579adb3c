"""The decoder layer and the driver-API launcher, in the simulator."""

import os
import unittest

from installed import Installed


class Examples(Installed):
    def build(self, example, *options):
        self.copy_example(example)
        self.run_command("cmake", "-B", "build", "-G", "Ninja", *options)
        self.run_command("cmake", "--build", "build")

    def test_decoder(self):
        self.build("decoder", "-DTIRC_SIMULATOR=ON", "-DCMAKE_CUDA_ARCHITECTURES=90")
        self.assertRegex(self.run_command("build/app", "1", "150"),
                         r"150 tokens: relative error 0.00\d+ in the first 150")

    def test_driver_api(self):
        self.build("driver_api", f"-DCUDA_cuda_driver_LIBRARY={os.environ['TIRC_TEST_DRIVER']}")
        self.assertIn('"step": "tensor_map"', (self.folder / "build/matmul.json").read_text())
        for arch in ("sm_80", "sm_90a"):
            self.run_command("tirc", "matmul.py", "--arch", arch, "-o", "image.ptx")
            output = self.run_command("build/app", "build/matmul.fatbin", "build/matmul.json",
                                      SIMULATED_IMAGE="image.ptx")
            self.assertEqual(output, "51200 of 51200 elements are right\n")


unittest.main()
