"""Configures lit. Run it on the build's copy of a path: `lit -v build/test/ir/verifier.tir`."""

import os
import sys
from typing import Any

# lit supplies it.
config: Any = globals()["config"]

config.name = "tirc"
config.test_source_root = os.path.dirname(__file__)
config.suffixes = [".py", ".tir", ".test"]
config.excludes = ["cases", "Inputs"]

sys.dont_write_bytecode = True
sys.path.insert(0, config.test_source_root)
config.test_format = __import__("lit_format").FilesWithRunLines()

# RUN lines name tirc, tirc-opt, FileCheck, not and split-file plainly.
config.environment["PATH"] = os.pathsep.join([config.tirc_tools, config.llvm_tools, config.environment["PATH"]])
config.substitutions += [("%tirc-opt", "tirc-opt"), ("%tirc", "tirc")]
config.substitutions += [("%python", f'"{config.python}"')]
# What a C program links to run its kernels in the simulator.
libraries = os.path.join(config.tirc_tools, "..", "lib")
linked = f"{libraries}/tirc_simulated_device.o {libraries}/libtirc_runtime.a -lstdc++ -lm"
config.substitutions += [("%linked_simulator", linked)]
config.substitutions += [("%lib", libraries)]
config.environment["TIRC_VERIFY"] = "1"
config.environment["TIRC_TEST_TOOLKIT"] = config.toolkit
