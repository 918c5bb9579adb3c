"""Whatever goes wrong around a compile, the old outputs stay and no temporary does."""
# RUN: %python %s

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

KERNEL = Path(__file__).parent / "Inputs" / "scale.py"
TOOLKIT = Path(os.environ["TIRC_TEST_TOOLKIT"])


class Failures(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out, self.tmp, self.cuda = (self.root / name for name in ("out", "tmp", "cuda"))
        for folder in (self.out, self.tmp, self.cuda / "bin"):
            folder.mkdir(parents=True)
        (self.cuda / "nvvm").symlink_to(TOOLKIT / "nvvm")
        (self.cuda / "bin/fatbinary").symlink_to(TOOLKIT / "bin/fatbinary")
        self.fake_ptxas(f"""exec '{TOOLKIT}/bin/ptxas' "$@" """)
        for name in ("k.o", "k.h"):
            (self.out / name).write_text("old")

    def tearDown(self):
        self.assertEqual({file.name: file.read_text() for file in self.out.iterdir()}, {"k.o": "old", "k.h": "old"})
        self.assertEqual(list(self.tmp.iterdir()), [])

    def fake(self, tool, script):
        (self.cuda / "bin" / tool).write_text(f"#!/bin/sh\n{script}\n")
        (self.cuda / "bin" / tool).chmod(0o755)

    def fake_ptxas(self, script):
        self.fake("ptxas", script)

    def start(self, *extra, **settings):
        output = [] if "-o" in extra else ["-o", self.out / "k.o"]
        command = [shutil.which("tirc"), KERNEL, "-DN=64", *output, *extra]
        environment = os.environ | {"TMPDIR": str(self.tmp), "CUDA_HOME": str(self.cuda)}
        return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **settings)

    def refused(self, message, *extra, **settings):
        tirc = self.start(*extra, **settings)
        self.assertRegex(tirc.communicate()[1], message)
        self.assertEqual(tirc.returncode, 1)

    def test_missing_toolkit(self):
        self.refused("has no bin/ptxas; install CUDA Toolkit 12.8", "--cuda-path", self.tmp)

    def test_old_toolkit(self):
        self.fake_ptxas("echo 'Cuda compilation tools, release 11.8, V11.8.89'; exit 1")
        self.refused("is version 11.8, which is too old")

    def test_toolkit_older_than_the_architecture(self):
        self.fake_ptxas("""echo "ptxas fatal : Value 'sm_103' is not defined for option 'gpu-name'"; exit 255""")
        self.refused("too old for this architecture.*sm_103", "--arch=sm_103")

    @unittest.skipIf(subprocess.run("setarch -R true", shell=True).returncode, "the sandbox forbids fixed addresses")
    def test_ptxas_lies_at_the_same_addresses_each_time(self):
        self.fake_ptxas("grep -m1 libc /proc/self/maps; exit 1")
        first, second = (self.start("--arch=sm_80").communicate()[1] for _ in range(2))
        self.assertIn("libc", first)
        self.assertEqual(first, second)

    def test_ptxas_error_is_a_compiler_bug(self):
        self.fake_ptxas("echo 'ptxas fatal : Nonsense'; exit 255")
        self.refused("(?s)internal compiler error.*Nonsense.*bug in tirc")

    def test_ptxas_killed(self):
        self.fake_ptxas("kill -KILL $$")
        self.refused("ptxas' was ended by signal 9")

    def test_lost_performance_points_at_the_kernel(self):
        self.fake_ptxas(f"""echo "ptxas info : wgmma.mma_async instructions are serialized"
                            exec '{TOOLKIT}/bin/ptxas' "$@" """)
        self.refused(r"scale.py:9:\d+: error: this kernel's wgmma instructions run one at a time", "-Werror")

    def test_one_unwritable_output_stops_them_all(self):
        self.refused("cannot write '.*absent/k.d'", "-MD", "-MF", self.root / "absent/k.d")

    def test_no_room(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.refused("cannot write .*: File too large", preexec_fn=limit_files)

    def test_a_full_disk_under_a_tool_is_not_a_compiler_bug(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

        self.fake_ptxas("head -c 100000 /dev/zero > output")
        self.refused("cannot write .*: File too large", preexec_fn=limit_files)

    def test_a_tool_cuts_its_output_short_in_silence(self):
        (self.cuda / "bin/fatbinary").unlink()
        self.fake("fatbinary", f"""'{TOOLKIT}/bin/fatbinary' "$@" && truncate -s -1 output""")
        self.refused("wrote only part of a file")
        self.fake("ptxas", f"""'{TOOLKIT}/bin/ptxas' "$@" && truncate -s -1 output""")
        self.refused("wrote only part of a file", "--emit=cubin")

    def test_a_full_device(self):
        self.refused("cannot write '/dev/full': No space left on device", "-MD", "-MF", "/dev/full")

    def test_a_folder_in_the_way(self):
        self.refused("Is a directory", "-MD", "-MF", self.cuda)

    def test_a_family_is_interrupted(self):
        self.fake_ptxas("kill -INT $PPID; exec sleep 60")
        tirc = self.start("--each=factor=range(8)", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        tirc.communicate()
        self.assertEqual(tirc.returncode, -signal.SIGINT)

    def test_parallel_builds_of_one_output(self):
        shared = self.root / "shared"
        shared.mkdir()
        self.assertEqual(self.start("-o", self.root / "k.o", "-MD").communicate()[1], "")
        for tirc in [self.start("-o", shared / "k.o", "-MD") for _ in range(6)]:
            self.assertEqual(tirc.communicate()[1], "")
        self.assertEqual(sorted(file.name for file in shared.iterdir()), ["k.d", "k.h", "k.o"])
        self.assertEqual((shared / "k.o").read_bytes(), (self.root / "k.o").read_bytes())

    def test_signals(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            started = self.root / number.name
            self.fake_ptxas(f"echo $$ > '{started}.new'; mv '{started}.new' '{started}'; exec sleep 60")
            tirc = self.start("--arch=sm_80", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            while not started.exists():
                self.assertIsNone(tirc.poll())
                time.sleep(0.01)
            tirc.send_signal(number)
            tirc.communicate()
            self.assertEqual(tirc.returncode, -number)
            self.assertFalse(Path("/proc", started.read_text().strip()).exists())


unittest.main()
