"""`tirc tune`, with the simulator for a device."""
# RUN: %python %s

import contextlib
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).parent / "Inputs" / "tunable.py"
CONFIGURED = KERNELS.with_name("configured.py")


class Tune(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def tirc(self, verb, source, words, status=0):
        done = subprocess.run(["tirc", verb, source, *words.split()], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def tune(self, words, status=0, source=KERNELS):
        return self.tirc("tune", source, f"--device sim -o best.json {words}", status)

    def winner(self, architecture="sm_90a"):
        return json.loads(Path("best.json").read_text())["architectures"][architecture]["bindings"]

    def test_bad_candidates_lose_and_the_search_goes_on(self):
        table = self.tune("--entry plain --try flaw='huge','race','wrong',None --try width=16")
        self.assertRegex(table, r"right  flaw=None width=16\n +wrong  flaw='wrong' width=16: B\[\d+\] is .*\n"
                                r" +faulted  flaw='race' .*race.*\n +skipped  flaw='huge' .*shared memory")
        self.assertEqual(self.winner(), {"flaw": None, "width": 16})

    def test_a_hang_ends_and_nothing_is_written(self):
        table = self.tune("--entry plain --try flaw='hang','trap' --timeout 5", status=1)
        self.assertRegex(table,
                         "faulted  flaw='hang'.*\n +faulted  flaw='trap'(.|\n)*no candidate gives the right result")
        self.assertFalse(Path("best.json").exists())

    def test_the_files_configurations_make_a_usable_result(self):
        self.tune("--entry tuned -D N=64")
        self.assertEqual((self.winner()["width"], self.winner()["dtype"]), (64, {"python": "T.float32"}))
        self.tirc("check", KERNELS, "--entry tuned -D N=64 --config best.json --arch sm_90a -Werror")
        self.assertEqual(self.tune("--entry tuned -D N=64 -D width=4").count("right  "), 1)
        self.assertNotIn("width", self.winner())
        self.tune("--entry nested")
        self.assertEqual(self.winner(), {"width": 4})

    def test_building_and_timing_apart_extend_an_old_result(self):
        Path("best.json").write_text('{"version": 1, "architectures": {"sm_90": {"bindings": {"width": 2}}}}')
        words = "--entry plain --try width,flaw=(4,'wrong'),(8,None) --arch sm_80 --config best.json -o a.candidates"
        self.tirc("tune", KERNELS, words)
        self.tune("", source="a.candidates")
        self.assertEqual((self.winner("sm_80"), self.winner("sm_90")), ({"width": 8, "flaw": None}, {"width": 2}))

        self.tune("--tolerance 0.1", source="a.candidates")
        self.assertEqual(self.winner("sm_80")["width"], 4)
        np.save("a.npy", np.ones(64, np.float32))
        np.save("b.npy", np.full(64, 2.1, np.float32))
        self.assertIn("B[0] is 2, not 2.1", self.tune("--in A=a.npy --expect B=b.npy", source="a.candidates"))
        self.assertIn("not a tensor that the kernel writes", self.tune("--check A", 1, "a.candidates"))
        Path("cut.candidates").write_bytes(Path("a.candidates").read_bytes()[:-1])
        self.assertIn("damaged", self.tune("", 1, "cut.candidates"))

    def test_the_gaps_between_rows_are_not_compared(self):
        np.save("a.npy", np.float32([[0, 0, 0, 0], [0, 0, 3, 0]]))
        table = self.tune("--entry padded --try factor=2,1 --in A=a.npy --expect B=a.npy")
        self.assertIn("wrong  factor=2: B[1, 2] is 6, not 3", table)
        self.assertEqual(self.winner(), {"factor": 1})

    def test_a_winner_is_right_at_every_size(self) -> None:
        words = "--entry marked -D M=T.dynamic('m') --try wrong_below=10,0"
        table = self.tune(f"{words} --in m=40,5", source=CONFIGURED)
        self.assertRegex(table, "m=5:\n +right  wrong_below=0\n +wrong  wrong_below=10.*\n"
                                "m=40:\n +right  wrong_below=10")
        self.assertEqual(self.winner(), {"wrong_below": 0})
        self.assertEqual(json.loads(Path("best.json").read_text())["version"], 1)
        self.assertIn("not a dynamic size", self.tune(f"{words} --in A=1,2", 1, CONFIGURED))
        self.assertIn("ranges are of one size", self.tune(f"{words} --in m=1,2 --in n=1,2", 1, CONFIGURED))

    def test_each_member_gets_a_case(self) -> None:
        words = "--entry marked -D M=64 --each width=16,32"
        self.tirc("tune", CONFIGURED, f"{words} --try mark=1,0 -o a.candidates")
        self.assertIn("width=32:\n", self.tune("", source="a.candidates"))
        self.tune("--entry marked -D M=64 --each width=16 --try mark=0.0 --config best.json", source=CONFIGURED)
        cases = json.loads(Path("best.json").read_text())["architectures"]["sm_90a"]["cases"]
        self.assertEqual([(each["member"]["width"], repr(each["bindings"]["mark"])) for each in cases],
                         [(16, "0.0"), (32, "0")])
        self.assertIn("configuration of marked_width_32 for sm_90a: mark=0\n",
                      self.tirc("check", CONFIGURED, f"{words} --config best.json --arch sm_90a --report"))

    def test_the_model_rules_out_the_hopeless(self) -> None:
        self.tirc("tune", CONFIGURED, "--entry product -D M=T.dynamic('m') -D N=4096 -D K=4096 --keep-tiles "
                  "--batch-invariant --try block_m,block_n,flaw=[(16,32,0)]+[(64,256,i)for(i)in(range(8))] "
                  "--in m=4096,8192 -o a.candidates")
        candidates = json.loads(Path("a.candidates").read_bytes().partition(b"\n")[0])["sets"][0]["candidates"]
        self.assertEqual([each["refusal"] for each in candidates], ["the cost model rules it out"] + [""] * 8)

    def test_mistakes(self):
        for message, words, status in [
            ("nothing to tune", "--entry plain", 1),
            ("no candidate compiles; this is widht=1", "--entry plain --try widht=1", 1),
            ("needs tuples of 2 values, not 1", "--entry plain --try width,flaw=1,2", 1),
            ("cannot vary `flaw` over <function", "--entry plain --try flaw=[lambda:0]", 1),
            ("also binds it", "--try width=1 -D width=2", 2),
            ("--tolerance takes a number", "--tolerance nan", 2),
            ("-o is given twice, as 'best.json' and as 'a.candidates'", "-o a.candidates", 2),
        ]:
            self.assertIn(message, self.tune(words, status))
        self.assertIn("give --device to the command that times",
                      self.tirc("tune", KERNELS, "--device sim -o a.candidates", 2))


unittest.main()
