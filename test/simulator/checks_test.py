"""Each check reports its fault, and stays silent once the fault is mended."""

import os
import tempfile
import unittest
from dataclasses import dataclass

import numpy as np
from devices import Launch, Simulator, SimulatorError, TensorMap
from kernels import kernel, wait_for

SEEDS = range(4)
SOURCE = """.file 1 "kernel.py"
// tirc.shared test 1 0 2048 tile
// tirc.shared test 2 2048 256 other
// tirc.shared test 3 2304 16 barriers
// tirc.shared test 4 0 2048 reused
"""
# r1 is this thread's word of `tile`, r2 its neighbour's, r3 that of a thread of the next warp; d0 is its output.
START = """mad.lo.u32 r1, tid, 4, smem; xor.b32 r2, r1, 4; xor.b32 r3, r1, 128; mad.lo.u64 d0, gid, 4, out;
add.u32 r9, smem, 2304; @first mbarrier.init.shared.b64 [r9], 1; bar.sync 0;"""
WRITE = "st.shared.b32 [r1], tid;"
SYNC = "bar.sync 0;"
WARP_SYNC = "bar.warp.sync -1;"
FENCE = "fence.proxy.async.shared::cta;"
CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
EXPECT = "@first mbarrier.arrive.expect_tx.shared.b64 _, [r9], 512;"
TMA_LOAD = (
    "@first cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [map, {0}], [r9];"
)
TMA_STORE = "@first cp.async.bulk.global.shared::cta.bulk_group [out], [smem], 512; cp.async.bulk.commit_group;"
STORE_WAIT = "cp.async.bulk.wait_group.read 0;"
COPY = "cp.async.ca.shared.global [r1], [in], 4; cp.async.commit_group;"
WGMMA = """shr.u32 r5, smem, 4; cvt.u64.u32 d1, r5;
wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r6, r7}, d1, d1, 0, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"""
WGMMA_FENCE = "wgmma.fence.sync.aligned;"
WGMMA_WAIT = "wgmma.wait_group.sync.aligned 0;"
FULL_WAIT = "cp.async.bulk.wait_group 0;"
CANCEL = """@first mbarrier.arrive.expect_tx.shared.b64 _, [r9], 16;
@first clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [smem], [r9];"""
SECOND_WARP = "setp.eq.u32 p1, tid, 32;"
READY = WRITE + FENCE + SYNC
INCREMENT = "red.shared.add.u32 [smem], 1;"
HALF_MASK = "setp.lt.u32 p0, lane, 16; selp.b32 r5, 0xffff, 0xffff0000, p0;"


def at(line: int, buffer: int = 0) -> str:
    return f"\n.loc 1 {line} {buffer}\n"


def read(address: str) -> str:
    return f"ld.shared.b32 r4, [{address}]; st.global.b32 [d0], r4;"


def with_tensor_memory(body: str) -> str:
    """r7 is the address of the first column in this warp's lanes, and r8 that of the first lane."""
    meet = BEFORE + SYNC + AFTER
    return f"""setp.eq.u32 p2, warp, 0; @p2 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [r9 + 8], 32;
    {READY} ld.shared.b32 r8, [r9 + 8]; mad.lo.u32 r7, warp, 0x200000, r8;
    shr.u32 r5, smem, 4; cvt.u64.u32 d1, r5; or.b64 d1, d1, {1 << 46};
    {body} {meet} @p2 tcgen05.dealloc.cta_group::1.sync.aligned.b32 r8, 32;"""


BEFORE = "tcgen05.fence::before_thread_sync;"
AFTER = "tcgen05.fence::after_thread_sync;"
COLUMN_LOAD = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {r4}, [r7];"
COLUMN_STORE = "tcgen05.st.sync.aligned.32x32b.x1.b32 [r7], {tid};"
LOAD_WAIT = "tcgen05.wait::ld.sync.aligned;"
COLUMN_WAIT = "tcgen05.wait::st.sync.aligned;"
# 128 x 16 float32 sums of float16 operands, and the wait for them.
TCGEN05_MMA = f"""@first tcgen05.mma.cta_group::1.kind::f16 [r8], d1, d1, {1 << 4 | 2 << 17 | 8 << 24}, 0;
@first tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [r9]; {wait_for("r9")}"""


@dataclass
class Fault:
    """`body` has the fault while `?` stands for `broken`, and is right when it stands for `mended`."""

    words: str
    body: str
    mended: str
    broken: str = ""
    blocks: int = 1
    cluster: int = 1


FAULTS = [
    Fault(
        "kernel.py:7: error: out of bounds access to 'tile': thread 0 of block (0, 0, 0) touches 4 bytes at byte 2048",
        at(7, 1) + "@first st.shared.b32 [smem + ?], 1;",
        "2044",
        "2048",
    ),
    Fault("out of bounds access to shared memory", "@first st.shared.b32 [smem + ?], 1;", "4092", "4096"),
    Fault("out of bounds access to 'in'", "ld.global.b32 r4, [in + ?];", "508", "512"),
    Fault("out of bounds access to a local array", ".local .b32 a[2]; st.local.b32 [a + ?], 1;", "4", "8"),
    Fault("misaligned access to 'in'", "ld.global.v2.b32 {r4, r5}, [in + ?];", "8", "4"),
    Fault(
        "misaligned access to 'tile'", EXPECT + TMA_LOAD.replace("[smem]", "[smem + ?]") + wait_for("r9"), "128", "64"
    ),
    Fault("misaligned TMA box", EXPECT + TMA_LOAD.replace("{0}", "{?}") + wait_for("r9"), "4", "1"),
    Fault(
        "kernel.py:3: note: the ", at(3, 1) + READY + at(3) + read("r3") + "?" + at(3) + "st.shared.b32 [r1], 0;", SYNC
    ),
    Fault("race on 'tile'", READY + "st.shared.b32 [r1], 999; ?" + read("r3"), SYNC, WARP_SYNC),
    Fault("race on 'tile'", WRITE + "?" + read("r2"), WARP_SYNC),
    Fault("race on 'tile'", WRITE + HALF_MASK + "bar.warp.sync ?; xor.b32 r6, r1, 64;" + read("r6"), "-1", "r5"),
    Fault("race on 'tile'", READY + read("smem") + "?", "ld.volatile.shared.b32 r4, [smem];", INCREMENT),
    Fault("uses the read-only cache", "st.global.b32 [d0], tid; ld.global?.b32 r4, [d0];", "", ".nc"),
    Fault("'out_parameter', which is read-only", "cvta.param.u64 d1, out_parameter; st.b32 [?], 0;", "d0", "d1"),
    Fault("race on 'tile'", "st.shared.b32 [smem], ?;" + read("smem"), "7", "warp"),
    Fault("race on 'tile'", "cvt.u16.u32 h0, tid; mad.lo.u32 r4, tid, ?, smem; st.shared.b16 [r4], h0;", "2", "0"),
    Fault("race on 'tile'", READY + INCREMENT + "?" + read("smem"), SYNC),
    Fault("race on 'out'", "@first st.global.b32 [?], block;", "d0", "out", blocks=2),
    Fault("race on 'out'", "st.global.b32 [out], ?; ld.global.b32 r4, [out];", "7", "block", blocks=12),
    Fault("race on 'out'", "st.global.b32 [d0], tid; ? ld.global.b32 r4, [out];", SYNC),
    Fault(
        "race on 'tile'",
        f"{WRITE} ? setp.lt.u32 p0, tid, 32; @!p0 bra LAST; @first mbarrier.arrive.shared.b64 _, [r9]; ret;"
        f"LAST: {wait_for('r9')} {read('smem + 4')}",
        WARP_SYNC,
    ),
    Fault("after a wait for the cp.async write", COPY + "?" + read("r1"), "cp.async.wait_group 0;", SYNC),
    Fault("after a wait for the cp.async write", COPY + "cp.async.wait_group ?;" + read("r1"), "0", "1"),
    Fault("after a wait for the cp.async write", COPY + "cp.async.wait_all; ?" + read("r2"), WARP_SYNC),
    Fault("after a wait for the TMA write", EXPECT + TMA_LOAD + "?" + read("r1"), wait_for("r9"), SYNC),
    Fault("race on 'tile'", READY + read("r1") + FENCE + "?" + EXPECT + TMA_LOAD + wait_for("r9"), SYNC),
    *(
        Fault("no proxy fence (fence.proxy.async) after the read", READY + read("r1") + body + wait_for("r9"), *texts)
        for body, *texts in (
            ("?" + SYNC + EXPECT + TMA_LOAD, FENCE),
            (SYNC + "?" + EXPECT + TMA_LOAD, "@first " + FENCE),
            ("setp.eq.u32 p0, lane, 0; ? @p0" + f" {FENCE} {SYNC} {EXPECT} {TMA_LOAD}", WARP_SYNC),
            ("?" + SYNC + CANCEL, FENCE),
        )
    ),
    *(
        Fault("a TMA store is in flight", READY + TMA_STORE + SECOND_WARP + body + STORE_WAIT, *texts)
        for body, *texts in (
            ("? @first red.release.gpu.global.add.u32 [in], 1;", FULL_WAIT, STORE_WAIT),
            ("? @first st.volatile.global.b32 [in], 0;", FULL_WAIT),
            ("? membar.sys; @first st.global.b32 [in], 0;", FULL_WAIT),
            (f"? {SYNC} @p1 atom.global.exch.b32 r4, [in], 0; {FULL_WAIT}", FULL_WAIT),
            (f"{SYNC} {FULL_WAIT} ? @p1 st.release.gpu.global.b32 [in], 0;", SYNC),
            (f"? {SYNC} @p1 red.global.add.u32 [in], 1;", "", "fence.acq_rel.gpu;"),
        )
    ),
    Fault(
        "has no tcgen05.wait::st after",
        with_tensor_memory(COLUMN_STORE + "?" + COLUMN_LOAD + LOAD_WAIT + COLUMN_WAIT),
        COLUMN_WAIT,
    ),
    Fault("has no tcgen05.wait::ld", with_tensor_memory(COLUMN_LOAD + "?"), LOAD_WAIT),
    Fault(
        "then a tcgen05.fence::before_thread_sync",
        with_tensor_memory(COLUMN_STORE + COLUMN_WAIT + "?" + SYNC + AFTER + TCGEN05_MMA),
        BEFORE,
    ),
    Fault(
        "no tcgen05.fence::after_thread_sync",
        with_tensor_memory(COLUMN_LOAD + LOAD_WAIT + BEFORE + SYNC + "?" + TCGEN05_MMA),
        AFTER,
    ),
    Fault(
        "no tcgen05.fence::after_thread_sync", with_tensor_memory(TCGEN05_MMA + "?" + COLUMN_LOAD + LOAD_WAIT), AFTER
    ),
    Fault("after a wait for the TMA read", READY + TMA_STORE + "?" + SYNC + "st.shared.b32 [r1], 0;", STORE_WAIT),
    Fault("exits before the wait", READY + TMA_STORE + "?", STORE_WAIT),
    Fault("no proxy fence", WRITE + "?" + SYNC + TMA_STORE + STORE_WAIT, FENCE),
    Fault("no proxy fence", WRITE + SYNC + "?" + WGMMA_FENCE + WGMMA + WGMMA_WAIT, FENCE),
    Fault("no proxy fence", WRITE + "fence.proxy.async?;" + SYNC + TMA_STORE + STORE_WAIT, "", ".global"),
    Fault(
        "no proxy fence (fence.proxy.async.global)",
        "@first st.global.b32 [in], 2; fence.proxy.async?;" + EXPECT + TMA_LOAD + wait_for("r9"),
        ".global",
        ".shared::cta",
    ),
    Fault("without a wgmma.fence", READY + "?" + WGMMA + WGMMA_WAIT, WGMMA_FENCE),
    Fault("race on an accumulator", READY + WGMMA_FENCE + WGMMA + "mov.b32 r8, r6; ? not.b32 r4, r8;", WGMMA_WAIT),
    Fault("a wait for the wgmma read", READY + WGMMA_FENCE + WGMMA + "?" + SYNC + "st.shared.b32 [r1], 0;", WGMMA_WAIT),
    Fault(
        "race on 'tile'",
        f"{WRITE} {CLUSTER_SYNC} xor.b32 r5, block, 1; mapa.shared::cluster.u32 r5, r1, r5;"
        f"ld.shared::cluster.b32 r4, [r5]; ? st.shared.b32 [r1], 0; {CLUSTER_SYNC}",
        CLUSTER_SYNC,
        SYNC,
        blocks=2,
        cluster=2,
    ),
    Fault(
        "race on 'tile'",
        f"{WRITE} {CLUSTER_SYNC} mapa.shared::cluster.u32 r5, r1, 0; ld.shared::cluster.b32 r4, [r5]; ?",
        CLUSTER_SYNC,
        blocks=2,
        cluster=2,
    ),
    Fault(
        "without .shared::cluster",
        f"{WRITE} {CLUSTER_SYNC} mapa.shared::cluster.u32 r5, r1, 0; ld.shared?.b32 r4, [r5]; {CLUSTER_SYNC}",
        "::cluster",
        blocks=2,
        cluster=2,
    ),
    Fault(
        "names the mbarrier of another",
        f"{CLUSTER_SYNC} mapa.shared::cluster.u32 r5, r9, ?; {EXPECT} {TMA_LOAD.replace('r9', 'r5')}"
        f"{wait_for('r9')} {CLUSTER_SYNC}",
        "block",
        "0",
        blocks=2,
        cluster=2,
    ),
    Fault(
        "uninitialized shuffle: lane",
        HALF_MASK + "shfl.sync.bfly.b32 r4, tid, ?, 31, r5; st.global.b32 [d0], r4;",
        "8",
        "16",
    ),
    Fault(
        "kernel.py:5: error: uninitialized read of 'tile'",
        "?" + at(5, 1) + "ld.shared.f32 r4, [r1];" + at(6) + "mul.f32 r4, r4, 0f00000000; st.global.b32 [d0], r4;",
        WRITE,
    ),
    Fault(
        "reaches a store to 'out'",
        "st.shared.b16 [r1], 1; ld.shared.b32 r4, [r1]; and.b32 r4, r4, ?; st.global.b32 [d0], r4;",
        "0xffff",
        "0x1ffff",
    ),
    Fault(
        "reaches a store",
        "ld.shared.b32 r4, [r1]; selp.b32 r4, ?, first; @!first st.global.b32 [d0], r4;",
        "r4, 0",
        "0, r4",
    ),
    Fault("reaches a branch", "? ld.shared.b32 r4, [r1]; setp.eq.u32 p0, r4, 0; @p0 ret;", WRITE),
    Fault(
        "reaches an address",
        "? ld.shared.b32 r4, [r1]; and.b32 r4, r4, 4; add.u32 r4, r4, smem; ld.shared.b32 r4, [r4];",
        WRITE + SYNC,
    ),
    Fault(
        "uninitialized read of 'tile'",
        f"? {SYNC} {WGMMA_FENCE} {WGMMA} {WGMMA_WAIT} st.global.b32 [d0], r6;",
        WRITE + FENCE,
    ),
    Fault("uninitialized read of 'reused'", at(1, 1) + WRITE + at(2, 4) + "?" + read("r1"), WRITE),
    Fault("uninitialized read of 'out'", "? red.global.add.u32 [d0], 1;", "st.global.b32 [d0], 0;"),
    Fault(
        "uninitialized read of a local",
        ".local .b32 a; ? ld.local.b32 r4, [a]; st.global.b32 [d0], r4;",
        "st.local.b32 [a], 1;",
    ),
    Fault("reaches this read of r4 without", "? st.global.b32 [d0], r4;", "mov.b32 r4, 0;"),
    Fault(  # No thread reads it in the first iteration, but ptxas does not know that.
        "uninitialized register",
        "? mov.b32 r5, 0; LOOP: setp.ne.u32 p0, r5, 0; @p0 st.global.b32 [d0], r4;"
        "add.u32 r5, r5, 1; mov.b32 r4, r5; @!p0 bra LOOP;",
        "mov.b32 r4, 0;",
    ),
    Fault("uninitialized register", "mov.b32 r5, r4; st.global.b32 [d0], ?;", "tid", "r5"),
    # What nothing writes may pad a packed value; what is written too late may not.
    Fault("uninitialized register", "mov.b64 d1, {tid, r4}; cvt.u32.u64 r5, d1; ?", "", "mov.b32 r4, 0;"),
    Fault("uninitialized register", "prmt.b32 r5, tid, r4, 0x3340; ?", "", "mov.b32 r4, 0;"),
    Fault("uninitialized mbarrier", wait_for("r9 + ?", 1), "0", "8"),
    Fault("mbarrier.inval ended it", "@first st.shared.b64 [r9 + ?], 0;" + SYNC + wait_for("r9", 1), "8", "0"),
    Fault("mbarrier.inval ended it", "?" + SYNC + wait_for("r9", 1), "", "@first mbarrier.inval.shared.b64 [r9];"),
    Fault(
        "threads 0 to 127 of block (0, 0, 0): waiting on the mbarrier at byte 0 of 'barriers'",
        EXPECT + "?" + wait_for("r9"),
        TMA_LOAD,
    ),
    Fault("deadlock: every thread", "bar.sync 1, ?;", "64", "160"),
    Fault("waiting for other threads at shfl", f"@first shfl.sync.idx.b32 r4, tid, 0, 31, ?; {SYNC}", "1", "3"),
    Fault("polling memory", "SPIN: ld.volatile.global.b32 r4, [in]; setp.eq.u32 p0, r4, ?; @p0 bra SPIN;", "0", "1"),
    Fault(
        "deadlock: a loop has not ended",
        "mov.b32 r4, 0; LOOP: add.u32 r4, r4, ?; setp.lt.u32 p0, r4, 9; @p0 bra LOOP;",
        "1",
        "0",
    ),
    Fault("where others expect", "setp.lt.u32 p0, tid, 64; selp.b32 r4, ?, 128, p0; bar.sync 1, r4;", "128", "96"),
    Fault("thread 9 of block (0, 0, 0) executed a trap", "setp.eq.u32 p0, tid, ?; @p0 trap;", "999", "9"),
    Fault("cannot execute 'frobnicate.b32'", "?.b32 r4, r1;", "not", "frobnicate"),
    Fault("it does not know .sideways", "add?.u32 r4, r1, r1;", "", ".sideways"),
    Fault("expected an operand", "mov.b32 r4, ?;", "1", ""),
]


def launch(body: str, blocks: int = 1, cluster: int = 1, declarations: str = "") -> Launch:
    buffers = {"in": np.ones(128, np.uint32), "out": np.zeros(128 * blocks, np.uint32)}
    result = kernel(
        START + body,
        buffers,
        tensor_map=TensorMap("in", (128,)),
        threads=128,
        blocks=blocks,
        cluster=cluster,
        shared_bytes=4096,
        declarations=SOURCE + declarations,
    )
    result.uninitialized = {"out"}
    return result


def string(name: str, text: str) -> str:
    return f".global .b8 {name}[] = {{{', '.join(map(str, text.encode()))}, 0}};"


class ChecksTest(unittest.TestCase):
    def test_faults(self) -> None:
        for fault in FAULTS:
            broken, mended = (
                launch(fault.body.replace("?", text), fault.blocks, fault.cluster)
                for text in (fault.broken, fault.mended)
            )
            with self.subTest(fault.words, body=fault.body):
                for seed in SEEDS:
                    Simulator(seed).run(mended)
                    with self.assertRaises(SimulatorError) as caught:
                        Simulator(seed, limit=10**5).run(broken)
                    self.assertIn(fault.words, str(caught.exception))

    def test_a_race_can_be_one_warning(self) -> None:
        simulator = Simulator(races_are_warnings=True)
        result = simulator.run(launch("st.shared.b32 [smem], tid; st.global.b32 [d0], tid;"))
        self.assertEqual(result["out"].tolist(), list(range(128)))
        self.assertEqual(simulator.reports().count("warning: race on 'tile'"), 1)

    def test_unwatched_memory_gives_one_warning(self) -> None:
        for blocks, warnings in ((31, 0), (33, 1)):
            simulator, buffers = Simulator(), {"out": np.zeros((128 * blocks, 1024), np.uint32)}
            body = "mad.lo.u64 d0, gid, 4096, out; st.global.b32 [d0], 1;"
            simulator.run(kernel(body, buffers, threads=128, blocks=blocks))
            self.assertEqual(simulator.reports().count("warning: races are sought only in the first 16 MiB"), warnings)

    def test_setmaxnreg_draws_on_the_blocks_registers(self) -> None:
        def run(lowered: int, raised: int) -> None:
            body = f"""setp.lt.u32 p0, tid, 128; @p0 setmaxnreg.dec.sync.aligned.u32 {lowered};
            @!p0 setmaxnreg.inc.sync.aligned.u32 {raised};"""
            Simulator().run(kernel(body, {}, threads=384, bounds=".maxntid 384 .minnctapersm 1"))

        run(40, 232)  # Each thread starts with 168.
        run(40, 160)  # Or with 160, if none asks for more.
        for words, lowered, raised in (
            ("deadlock(.|\n)*waiting at setmaxnreg for", 40, 240),
            ("lowers its registers to 176 with setmaxnreg, but has 168", 176, 168),
        ):
            with self.assertRaisesRegex(SimulatorError, words):
                run(lowered, raised)

    def test_blackwell_adds_narrow_floats_to_float32(self) -> None:
        body = """.reg .b16 half, brain; mov.b16 half, 0x4200; mov.b16 brain, 0x4040; mov.b32 r1, 0f45800000;
        add.rn.f32.f16 r2, half, r1; st.global.b32 [out], r2;
        sub.rn.f32.bf16 r2, brain, r1; st.global.b32 [out + 4], r2;
        fma.rn.f32.f16 r2, half, half, r1; st.global.b32 [out + 8], r2;"""
        results = Simulator().run(kernel(body, {"out": np.zeros(3, np.float32)}, threads=1, target="sm_100a"))
        self.assertEqual(results["out"].tolist(), [3 + 4096, 3 - 4096, 3 * 3 + 4096])

    def test_an_access_is_held_to_its_own_tensor(self) -> None:
        # The distance from `in` to `out` passes through memory, so only `in` is a pointer here.
        body = """sub.s64 d1, out, in; st.shared.b64 [smem], d1; ld.shared.b64 d2, [smem];
        shr.s64 d3, d2, 2; mul.lo.s64 d4, d3, ?; add.s64 d5, in, d4; ld.global.b32 r4, [d5];"""
        names = "// tirc.param test 0 in\n// tirc.param test 1 out\n"
        Simulator().run(launch(body.replace("?", "0"), declarations=names))
        with self.assertRaisesRegex(SimulatorError, "out of bounds access to 'in'"):
            Simulator().run(launch(body.replace("?", "4"), declarations=names))

    def test_a_tensor_map_obeys_the_driver(self) -> None:
        for words, box in (
            ("each side of the box", TensorMap("in", (260,))),
            ("each element stride", TensorMap("in", (16,), steps=(9,))),
            ("a multiple of 16 bytes", TensorMap("in", (6,))),
            ("fit in the swizzle", TensorMap("in", (32,), swizzle=64)),
        ):
            with self.assertRaisesRegex(SimulatorError, f"the tensor map of 'in': .*{words}"):
                Simulator().run(kernel("", {"in": np.ones(512, np.uint32)}, tensor_map=box))

    def test_the_seed_decides_the_schedule(self) -> None:
        tickets = launch(READY + "atom.shared.add.u32 r4, [smem], 1; st.global.b32 [d0], r4;")
        orders = [Simulator(seed).run(tickets)["out"].tobytes() for seed in (*SEEDS, 0)]
        self.assertEqual(orders[0], orders[-1])
        self.assertGreater(len(set(orders)), 1)

    def test_a_narrow_fma_rounds_once(self) -> None:
        # 1.5 * 1.0078125 is halfway between two bfloat16, so an addend of 2^-100 or its negative decides.
        body = """mov.b32 r4, 0x3fc03fc0; mov.b32 r5, 0x3f813f81; mov.b32 r6, 0x0d808d80;
        fma.rn.bf16x2 r4, r4, r5, r6; st.global.b32 [d0], r4;"""
        self.assertEqual(Simulator().run(launch(body))["out"][0], 0x3FC2_3FC1)

    def test_printf(self) -> None:
        body = """@!first ret; .local .align 8 .b8 values[24]; st.local.b32 [values], -5;
        st.local.f64 [values + 8], 2.5; cvta.global.u64 d1, word; st.local.b64 [values + 16], d1;
        { .param .b64 a; .param .b64 b; .param .b32 c; cvta.global.u64 d1, format; cvta.local.u64 d2, values;
        st.param.b64 [a], d1; st.param.b64 [b], d2; call.uni (c), vprintf, (a, b); }"""
        strings = string("format", "%3d %.2f%% %s\n") + string("word", "done")
        terminal = os.dup(1)
        with tempfile.TemporaryFile() as output:
            os.dup2(output.fileno(), 1)
            try:
                Simulator().run(launch(body, declarations=strings))
            finally:
                os.dup2(terminal, 1)
            output.seek(0)
            self.assertEqual(output.read(), b" -5 2.50% done\n")

    def test_assertion(self) -> None:
        body = "{ .param .b64 a; cvta.global.u64 d1, message; st.param.b64 [a], d1; call __assertfail, (a); }"
        with self.assertRaisesRegex(SimulatorError, "kernel.py:4: error: an assertion failed in thread .*: n > 0"):
            Simulator().run(launch(at(4) + body, declarations=string("message", "n > 0")))


if __name__ == "__main__":
    unittest.main()
