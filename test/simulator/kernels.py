"""Wraps a few lines of PTX into a kernel."""

from collections.abc import Sequence

from devices import Array, Launch, TensorMap

PROLOGUE = """
.reg .pred p<16>; .reg .b16 h<16>; .reg .b32 r<160>; .reg .b64 d<16>;
.reg .b32 tid, lane, warp, block, smem; .reg .b64 gid; .reg .pred first;
mov.u32 tid, %tid.x; mov.u32 lane, %laneid; shr.u32 warp, tid, 5; mov.u32 block, %ctaid.x;
mov.u32 r0, %ntid.x; mad.lo.u32 r0, block, r0, tid; cvt.u64.u32 gid, r0;
mov.u32 smem, shared_memory; setp.eq.u32 first, tid, 0;
"""


def kernel(
    body: str,
    buffers: dict[str, Array],
    *,
    tensor_map: TensorMap | None = None,
    threads: int = 32,
    blocks: int = 1,
    cluster: int = 1,
    shared_bytes: int = 1024,
    declarations: str = "",
    target: str = "sm_90a",
    bounds: str = "",
) -> Launch:
    """Each buffer's address is in the register of its name, and the tensor map's in `map`."""
    parameters = [f".param .u64 {name}_parameter" for name in buffers]
    loads = [f".reg .b64 {name}; ld.param.u64 {name}, [{name}_parameter];" for name in buffers]
    arguments: list[str | TensorMap] = list(buffers)
    if tensor_map:
        parameters.append(".param .align 64 .b8 map_parameter[128]")
        loads.append(".reg .b64 map; mov.b64 map, map_parameter; cvta.param.u64 map, map;")
        arguments.append(tensor_map)
    ptx = f""".version 8.8
.target {target}
.address_size 64
.extern .shared .align 1024 .b8 shared_memory[];
{declarations}
.visible .entry test({", ".join(parameters)}) {bounds} {{
{PROLOGUE}{" ".join(loads)}
{body}
ret;
}}
"""
    return Launch(ptx, buffers, arguments, threads, blocks, cluster, shared_bytes)


def registers(first: int, count: int) -> list[str]:
    return [f"r{first + i}" for i in range(count)]


def vector(names: Sequence[str]) -> str:
    return "{" + ", ".join(names) + "}"


def load_row(buffer: str, names: Sequence[str], bits: int = 32) -> str:
    """Loads this thread's row of a buffer that has one row for each thread."""
    loads = (f"ld.global.b{bits} {name}, [d15 + {bits // 8 * i}];" for i, name in enumerate(names))
    return f"mad.lo.u64 d15, gid, {bits // 8 * len(names)}, {buffer};" + "\n".join(loads)


def store_row(buffer: str, names: Sequence[str], bits: int = 32) -> str:
    stores = (f"st.global.b{bits} [d15 + {bits // 8 * i}], {name};" for i, name in enumerate(names))
    return f"mad.lo.u64 d15, gid, {bits // 8 * len(names)}, {buffer};" + "\n".join(stores)


def shared_loop(buffer: str, size: int, move: str) -> str:
    """All threads run `move` on each word of [smem, smem + size) and this block's part of a buffer."""
    return f"""{{ .reg .b32 at, near, word, step; .reg .b64 far; .reg .pred more;
shl.b32 at, tid, 2; mov.u32 step, %ntid.x;
LOOP: setp.lt.u32 more, at, {size}; @!more bra DONE;
add.u32 near, smem, at; mad.lo.u32 word, block, {size}, at; cvt.u64.u32 far, word; add.u64 far, far, {buffer};
{move} mad.lo.u32 at, step, 4, at; bra LOOP;
DONE: }}"""


def fill_shared(buffer: str, size: int) -> str:
    copy = shared_loop(buffer, size, "ld.global.b32 word, [far]; st.shared.b32 [near], word;")
    return copy + "fence.proxy.async; bar.sync 0;"


def dump_shared(buffer: str, size: int) -> str:
    return "bar.sync 0;" + shared_loop(buffer, size, "ld.shared.b32 word, [near]; st.global.b32 [far], word;")


def wait_for(mbarrier: str, parity: int | str = 0) -> str:
    return f"{{ .reg .pred ok; WAIT: mbarrier.try_wait.parity.shared.b64 ok, [{mbarrier}], {parity}; @!ok bra WAIT; }}"
