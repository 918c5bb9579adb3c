"""Memory, atomics, control flow, and what the threads of a warp, a block or a cluster do together."""

from collections.abc import Iterator

import numpy as np
from kernels import dump_shared, fill_shared, kernel, load_row, registers, store_row, wait_for

from conformance.case import Case, encode, pick, random_words, zero_words

ALL = "0xffffffff"
CLUSTER_SYNC = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"


def per_thread(name: str, body: str, threads: int = 64, cluster: int = 1, declarations: str = "") -> Case:
    """`body` has random words in r1 and r2, and leaves results in r3 and r4."""
    count = 2 * cluster * threads
    text = f"{load_row('in', registers(1, 2))} mov.b32 r3, 0; mov.b32 r4, 0; {body} {store_row('out', registers(3, 2))}"
    buffers = {"in": random_words(1, count, 2), "out": zero_words(count, 2)}
    launch = kernel(text, buffers, threads=threads, blocks=2 * cluster, cluster=cluster, declarations=declarations)
    return Case(name, launch)


def warp_cases() -> Iterator[Case]:
    for mode, control in (("up", 0), ("up", 0x1800), ("down", 31), ("down", 0x101F), ("bfly", 0x181F), ("idx", 0x181F)):
        body = f"and.b32 r2, r2, 15; shfl.sync.{mode}.b32 r3|p0, r1, r2, {control}, {ALL}; selp.b32 r4, 1, 0, p0;"
        yield per_thread(f"shfl.{mode} {control:#x}", body)
    halves = "setp.lt.u32 p2, lane, 16; selp.b32 r9, 0xffff, 0xffff0000, p2;"
    for mode in ("all", "any", "uni"):
        body = f"setp.lt.u32 p0, r0, 70; vote.sync.{mode}.pred p1, !p0, r9; selp.b32 r3, 1, 0, p1;"
        yield per_thread(f"vote.{mode}", halves + body)
    yield per_thread("vote.ballot", halves + "setp.lt.s32 p0, r1, 0; vote.sync.ballot.b32 r3, p0, r9;")
    yield per_thread("match.any", f"and.b32 r1, r1, 3; match.any.sync.b32 r3, r1, {ALL};")
    yield per_thread("match.all", f"min.u32 r1, tid, 32; match.all.sync.b32 r3|p0, r1, {ALL}; selp.b32 r4, 1, 0, p0;")
    for operation in ("add.u32", "min.s32", "max.u32", "and.b32", "or.b32", "xor.b32"):
        yield per_thread(f"redux.{operation}", f"redux.sync.{operation} r3, r1, {ALL};")
    yield per_thread("elect", f"elect.sync r3|p0, {ALL}; selp.b32 r4, 1, 0, p0;")
    yield per_thread("partial warp", "activemask.b32 r3; mov.u32 r4, %lanemask_le;", threads=40)


def control_cases() -> Iterator[Case]:
    yield per_thread(
        "a loop whose exit comes before its body",
        f"""and.b32 r1, r1, 7; bra TEST;
        AFTER: shfl.sync.bfly.b32 r4, r3, 1, 31, {ALL}; bra END;
        BODY: add.u32 r3, r3, r2; sub.u32 r1, r1, 1;
        TEST: setp.eq.u32 p0, r1, 0; @p0 bra AFTER; bra BODY;
        END:""",
    )
    yield per_thread(
        "brx.idx",
        """rem.u32 r1, r1, 3; TABLE: .branchtargets A, B, C; brx.idx r1, TABLE;
        A: add.u32 r3, r3, 1; B: add.u32 r3, r3, 10; C: add.u32 r3, r3, 100;""",
    )
    yield per_thread(
        "bar.warp.sync on both sides of a branch",
        f"""mad.lo.u32 r5, tid, 4, smem; xor.b32 r6, r5, 4; and.b32 r7, tid, 1; setp.eq.u32 p0, r7, 0; @p0 bra EVEN;
        st.shared.b32 [r5], r1; bar.warp.sync {ALL}; ld.shared.b32 r3, [r6]; bra END;
        EVEN: st.shared.b32 [r5], r2; bar.warp.sync {ALL}; ld.shared.b32 r4, [r6];
        END:""",
    )
    yield per_thread(
        "call",
        """{ .param .b32 x; .param .b32 y; st.param.b32 [x], r1; call.uni (y), halve, (x); ld.param.b32 r3, [y]; }""",
        declarations=""".func (.param .b32 result) halve(.param .b32 value) { .reg .b32 v; .reg .pred p;
        ld.param.b32 v, [value]; st.param.b32 [result], 7; setp.lt.s32 p, v, 0; @p ret;
        shr.u32 v, v, 1; st.param.b32 [result], v; ret; }""",
    )


def memory_cases() -> Iterator[Case]:
    yield per_thread(
        "local memory through a generic address",
        """.local .align 8 .b8 array[8]; st.local.v2.b32 [array], {r1, r2}; cvta.local.u64 d0, array;
        and.b32 r5, r2, 6; cvt.u64.u32 d1, r5; add.u64 d0, d0, d1; ld.s8 r3, [d0 + 1]; ld.u16 r4, [d0];""",
    )
    yield per_thread(
        "constant and global tables",
        """and.b32 r5, r1, 3; mov.u64 d0, primes; mad.wide.u32 d0, r5, 2, d0; ld.const.s16 r3, [d0];
        ld.global.nc.f32 r4, [reals + 4];""",
        declarations=".const .s16 primes[4] = {2, -3, 5, 7}; .global .f32 reals[2] = {0f3f800000, -2.5e-1};",
    )
    yield per_thread(
        "static shared memory through a generic address",
        """.shared .align 16 .b32 table[64]; cvta.shared.u64 d0, table; mad.wide.u32 d1, tid, 4, d0; st.b32 [d1], r1;
        bar.sync 0; ld.shared.v4.b32 {r5, r6, r3, r7}, [table + 32]; isspacep.shared p0, d1; selp.b32 r4, 1, 0, p0;""",
    )
    for size, extra in ((4, ""), (8, ", r2"), (16, ", r2"), (16, ", p0")):
        body = f"""{fill_shared("in", 512)} mad.lo.u32 r1, tid, 16, smem; mad.lo.u64 d0, gid, -16, in;
        rem.u32 r2, tid, {size + 1}; setp.lt.u32 p0, tid, 9;
        cp.async.ca.shared.global [r1], [d0 + 496], {size}{extra}; cp.async.commit_group; cp.async.wait_group 0;
        {dump_shared("out", 512)}"""
        yield Case(f"cp.async {size}{extra}", kernel(body, {"in": random_words(2, 128), "out": zero_words(128)}))


def atomic_cases() -> Iterator[Case]:
    own = "mad.lo.u32 r5, tid, 4, smem; and.b32 r1, r1, 0x80000003; and.b32 r2, r2, 0x80000003; st.shared.b32 [r5], r1;"
    for operation in "add.u32 min.s32 max.u32 and.b32 or.b32 xor.b32 inc.u32 dec.u32 exch.b32 cas.b32".split():
        operands = "r2, tid" if operation == "cas.b32" else "r2"
        yield per_thread(
            f"atom.{operation}", f"{own} atom.shared.{operation} r3, [r5], {operands}; ld.shared.b32 r4, [r5];"
        )
    for operation, kind, operand in (
        ("add.f32", "f32", "r1"),
        ("add.f64", "f64", "d1"),
        ("add.noftz.f16x2", "f16", "r1"),
        ("add.noftz.bf16x2", "bf16", "r1"),
        ("add.v4.f32", "f32", "{r1, r2, r3, r4}"),
        ("max.noftz.v4.f16x2", "f16", "{r1, r2, r3, r4}"),
    ):
        body = f"""{load_row("in", registers(1, 4))} mov.b64 d1, {{r1, r2}};
        and.b64 d0, gid, 7; mad.lo.u64 d0, d0, 16, out; red.global.{operation} [d0], {operand};"""
        inputs = encode(pick([-2.0, -1, 1, 2, 3], 3, 2048), kind).view(np.uint32)
        yield Case(f"red.{operation}", kernel(body, {"in": inputs, "out": zero_words(32)}, threads=64, blocks=2))
    tiny = "and.b32 r1, r1, 0x80ffffff; and.b32 r2, r2, 0x80ffffff; mad.lo.u32 r5, tid, 4, smem;"
    for space, address in (("shared", "r5"), ("global", "d15")):
        body = f"st.{space}.b32 [{address}], r1; red.{space}.add.f32 [{address}], r2; ld.{space}.b32 r3, [{address}];"
        yield per_thread(f"red.{space}.add.f32 of subnormals", tiny + body)
    lock = """SPIN: atom.acquire.gpu.global.cas.b32 r1, [out], 0, 1; setp.ne.u32 p0, r1, 0; @p0 bra SPIN;
    ld.global.b32 r2, [out + 4]; add.u32 r2, r2, r0; st.global.b32 [out + 4], r2; st.release.gpu.global.b32 [out], 0;"""
    yield Case("a lock", kernel(lock, {"out": zero_words(2)}, threads=40, blocks=3))
    grid_barrier = """mad.lo.u64 d0, gid, 4, out; st.global.b32 [d0 + 4], r0; bar.sync 0; @!first bra ARRIVED;
    fence.acq_rel.gpu; red.global.add.u32 [out], 1;
    SPIN: ld.acquire.gpu.global.b32 r1, [out]; setp.lt.u32 p0, r1, 8; @p0 bra SPIN;
    ARRIVED: bar.sync 0; mad.lo.u64 d1, gid, -4, out; ld.global.b32 r2, [d1 + 1024]; st.global.b32 [d0 + 1028], r2;"""
    yield Case("a barrier of the grid", kernel(grid_barrier, {"out": zero_words(513)}, blocks=8))


def barrier_cases() -> Iterator[Case]:
    slots = "mad.lo.u32 r5, tid, 4, smem; xor.b32 r6, r5, 128;"
    yield per_thread(
        "bar.red",
        "setp.lt.s32 p0, r1, 0; bar.red.popc.u32 r3, 0, p0; bar.red.or.pred p1, 1, 64, !p0; selp.b32 r4, 1, 0, p1;",
    )
    yield per_thread(
        "bar.arrive, with a warp that has exited",
        f"""{slots} setp.eq.u32 p0, warp, 2; @p0 ret; setp.eq.u32 p0, warp, 0; @p0 bra READ;
        st.shared.b32 [r5], r1; bar.arrive 3, 64; bra END; READ: bar.sync 3, 64; ld.shared.b32 r3, [r6]; END:""",
        threads=96,
    )
    setup = slots + "@first mbarrier.init.shared.b64 [smem + 512], 64; bar.sync 0;"
    yield per_thread(
        "mbarrier phases",
        f"""{setup} st.shared.b32 [r5], r1; mbarrier.arrive.shared.b64 _, [smem + 512]; {wait_for("smem + 512")}
        ld.shared.b32 r3, [r6]; mbarrier.test_wait.parity.shared.b64 p0, [smem + 512], 1; selp.b32 r4, 1, 0, p0;
        mbarrier.arrive.shared.b64 d0, [smem + 512];
        WAIT: mbarrier.test_wait.shared.b64 p0, [smem + 512], d0; @!p0 bra WAIT; st.shared.b32 [r5], r2;""",
    )
    yield per_thread(
        "cp.async.mbarrier.arrive",
        f"""{setup} cp.async.ca.shared.global [r5], [d15], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [smem + 512];
        {wait_for("smem + 512")} ld.shared.b32 r3, [r6];""",
    )
    yield per_thread(
        "distributed shared memory",
        f"""{slots} st.shared.b32 [r5], r1; {CLUSTER_SYNC} mov.u32 r4, %cluster_ctarank; xor.b32 r7, r4, 3;
        mapa.shared::cluster.u32 r6, r6, r7; ld.shared::cluster.b32 r3, [r6]; getctarank.shared::cluster.u32 r8, r6;
        mov.u32 r9, %clusterid.x; mad.lo.u32 r4, r9, 16, r8; {CLUSTER_SYNC}""",
        cluster=4,
    )


def cases() -> Iterator[Case]:
    for family in (warp_cases, control_cases, memory_cases, atomic_cases, barrier_cases):
        yield from family()
