"""The Triton kernels that peers.py times and peer_compilers.py compiles."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
            GROUP: tl.constexpr, PERSISTENT: tl.constexpr):
    tiles_m, tiles_n = tl.cdiv(M, BM), tl.cdiv(N, BN)
    for tile in tl.range(tl.program_id(0), tiles_m * tiles_n, tl.num_programs(0),
                         flatten=PERSISTENT):
        i, j = tl.swizzle2d(tile // tiles_n, tile % tiles_n, tiles_m, tiles_n, GROUP)
        acc = tl.zeros((BM, BN), tl.float32)
        for k in range(tl.cdiv(K, BK)):
            acc = tl.dot(a.load([i * BM, k * BK]), b.load([j * BN, k * BK]).T, acc)
        # Two half-width stores leave shared memory for a fourth pipeline stage.
        left, right = acc.to(c.dtype).reshape(BM, 2, BN // 2).permute(0, 2, 1).split()
        c.store([i * BM, j * BN], left)
        c.store([i * BM, j * BN + BN // 2], right)


@triton.jit
def softmax(x, y, N: tl.constexpr):
    offsets = tl.program_id(0) * N + tl.arange(0, N)
    row = tl.load(x + offsets).to(tl.float32)
    e = tl.exp(row - tl.max(row))
    tl.store(y + offsets, e * (1.0 / tl.sum(e)))


@triton.jit
def rms_norm(x, w, y, N: tl.constexpr):
    offsets = tl.program_id(0) * N + tl.arange(0, N)
    row = tl.load(x + offsets).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / N + 1e-6)
    tl.store(y + offsets, row * scale * tl.load(w + tl.arange(0, N)))


@triton.jit
def transpose(x, y, M: tl.constexpr, N: tl.constexpr, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)[:, None]
    j = tl.program_id(1) * B + tl.arange(0, B)[None, :]
    tl.store(y + j * M + i, tl.load(x + i * N + j))


@triton.jit
def attention(q, k, v, out, SEQ: tl.constexpr, DIM: tl.constexpr, BLOCK: tl.constexpr, CAUSAL: tl.constexpr):
    first, head = tl.program_id(0) * BLOCK, tl.program_id(1) * SEQ
    queries = q.load([head + first, 0])
    peak = tl.full((BLOCK,), -float("inf"), tl.float32)
    mass = tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, DIM), tl.float32)
    for start in range(0, first + BLOCK if CAUSAL else SEQ, BLOCK):
        score = tl.dot(queries, k.load([head + start, 0]).T) * (1.4426950408889634 / DIM**0.5)
        if CAUSAL:
            visible = start + tl.arange(0, BLOCK)[None, :] <= first + tl.arange(0, BLOCK)[:, None]
            score = tl.where(visible, score, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(score, 1))
        decay, weight = tl.exp2(peak - new_peak), tl.exp2(score - new_peak[:, None])
        peak, mass = new_peak, mass * decay + tl.sum(weight, 1)
        total = tl.dot(weight.to(tl.float16), v.load([head + start, 0]), total * decay[:, None])
    out.store([head + first, 0], (total / mass[:, None]).to(tl.float16))
