"""find_package(tirc), tirc_add_library and tirc_add_kernel."""

import unittest

from installed import ROOT, Installed

COMPILING = "Compiling the tirc kernel"
SCALE = ROOT / "test/tools/Inputs/scale.py"


class CMake(Installed):
    def project(self, body, *options, language="C", **settings):
        self.write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.21)
            project(user {language})
            find_package(tirc 0.1 REQUIRED)
            set(scale SOURCE "{SCALE}" DEFINES N=8)
            {body}""")
        return self.run_command("cmake", "-B", "build", "-G", "Ninja", *options, **settings)

    def build(self, *options):
        return self.run_command("cmake", "--build", "build", *options)

    def check_rebuilds(self, generator):
        self.copy_example("cmake")
        self.run_command("cmake", "-B", "build", "-G", generator, "-DTIRC_SIMULATOR=ON",
                         "-DCMAKE_CUDA_ARCHITECTURES=90")
        self.assertIn(COMPILING, self.build())
        self.assertEqual(self.run_command("build/app").splitlines(), [
            "128 columns: right", "1000 columns: right", "softmax: 'columns' is 64, but was built only for 128, 1000"])

        self.write("unused.py", "")
        self.edit("app.c", "ROWS = 21", "ROWS = 22")
        self.assertNotIn(COMPILING, self.build())
        self.edit("tiles.py", "1024", "512")
        self.assertIn(COMPILING, self.build())
        self.edit("tuning.json", "256", "64")
        self.assertIn(COMPILING, self.build())
        self.edit("softmax.py", "from tiles import rows_per_block", "rows_per_block = lambda columns: 1")
        (self.folder / "tiles.py").unlink()
        self.assertIn(COMPILING, self.build())

    def test_ninja(self):
        self.check_rebuilds("Ninja")
        self.assertIn("no work to do", self.build())

    def test_make(self):
        self.check_rebuilds("Unix Makefiles")

    def test_architectures_and_a_program_that_starts_without_a_gpu(self):
        self.write("app.cpp", '#include "scale.h"\n#include "tirc/runtime.h"\n'
                              "int main() { return scale_preload() != TIRC_ERROR_NO_DEVICE; }")
        output = self.project("""
            tirc_add_library(inherits ${scale})
            tirc_add_library(own SHARED ${scale} NAME other ARCHS sm_89)
            add_executable(app app.cpp)
            target_link_libraries(app inherits own)""", "-DCMAKE_CUDA_ARCHITECTURES=52;80-real;90", language="CXX")
        self.assertIn("leaves out sm_52", output)
        self.build()
        self.assertIn("for sm_80, sm_90a.", (self.folder / "build/inherits.tirc/scale.h").read_text())
        self.assertIn("for sm_89.", (self.folder / "build/own.tirc/other.h").read_text())
        self.assertNotIn("cuda", self.run_command("nm", "--dynamic", "--defined-only", "build/libown.so"))
        self.run_command("build/app")

    def test_the_simulator_reaches_a_program_through_a_private_link(self):
        self.write("middle.c", '#include "scale.h"\n'
                               "int call(void) { _Alignas(16) float x[16] = {3}; scale(x, x + 8, 0); return x[8]; }")
        self.write("app.c", "int call(void); int main(void) { return call() != 6; }")
        self.project("""
            tirc_add_library(kernels ${scale} SIMULATOR)
            add_library(middle STATIC middle.c)
            target_link_libraries(middle PRIVATE kernels)
            add_executable(app app.c)
            target_link_libraries(app PRIVATE middle)""")
        self.build()
        self.run_command("build/app")

    def test_several_entries_share_one_header(self):
        self.write("app.c", '#include "in_place.h"\n'
                            "int main(void) { return elementwise_preload() || softmax_preload(); }")
        self.project(f"""
            tirc_add_library(kernels SOURCE "{SCALE.parent}/in_place.py" ENTRY elementwise softmax SIMULATOR)
            add_executable(app app.c)
            target_link_libraries(app kernels)""")
        self.build()
        self.run_command("build/app")

    def test_misuse(self):
        self.assertIn("NAME is given twice", self.project("tirc_add_library(k ${scale} NAME a NAME b)", succeeds=False))
        self.assertIn("unexpected arguments for k: DEFINE",
                      self.project("tirc_add_library(k DEFINE N=1 ${scale})", succeeds=False))
        self.assertIn("needs SOURCE", self.project("tirc_add_library(k)", succeeds=False))

    def test_missing_toolkit(self):
        output = self.project("", "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON", succeeds=False)
        self.assertIn("Install CUDA Toolkit 12.8 or later", " ".join(output.split()))

    def test_a_subproject_needs_no_test_tools(self):
        """Only configured, since building it would compile the compiler again."""
        self.write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.25)
            project(user C)
            include(FetchContent)
            FetchContent_Declare(tirc SOURCE_DIR "{ROOT}")
            FetchContent_MakeAvailable(tirc)
            tirc_add_library(kernels SOURCE "{SCALE}" DEFINES N=8 SIMULATOR)
            target_link_libraries(kernels PRIVATE CUDA::cudart_static)""")
        self.run_command("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON",
                         "-DCMAKE_DISABLE_FIND_PACKAGE_Python3=ON")
        commands = self.run_command("ninja", "-C", "build", "-t", "commands", "kernels")
        self.assertRegex(commands, r"bin/tirc.* --name scale")


unittest.main()
