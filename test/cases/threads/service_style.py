# what: a dataclass, an enum, a cached factory and macros shape a per-thread kernel over strided, dynamic tensors
# args: --entry get_kernel -D 'config=Config(Order.LARGEST, picks=3)'
import enum
import functools
from dataclasses import dataclass, field

import tilelang
import torch
from tilelang import language as T


class Order(enum.Enum):
    LARGEST = enum.auto()
    SMALLEST = enum.auto()


@dataclass(frozen=True)
class Config:
    order: Order
    picks: int = 1
    dtype: torch.dtype = torch.float32
    shape: tuple[int, ...] = field(default_factory=lambda: (4, 32))

    @property
    def threads(self) -> int:
        return functools.reduce(lambda a, b: a * b, self.shape)


@T.macro
def best_of_warp(value: T.Ref, index: T.Ref):
    for step in T.unroll(5):
        other, where = T.shfl_xor(value, 1 << step), T.shfl_xor(index, 1 << step)
        if other > value or (other == value and where < index):
            value = other
            index = where


@functools.lru_cache(maxsize=None)
@tilelang.jit(pass_configs={tilelang.PassConfigKey.TL_DISABLE_WARP_SPECIALIZED: True})
def get_kernel(config: Config):
    tokens, width, pitch = T.dynamic("tokens"), T.dynamic("width"), T.dynamic("pitch", dtype=T.int64)
    sign = {Order.LARGEST: 1, Order.SMALLEST: -1}[config.order]

    @T.prim_func
    def pick(
        scores: T.StridedTensor[(tokens, width), (pitch, 1), T.dtype(config.dtype)],
        chosen: T.Tensor[(tokens, config.picks), T.int64],
    ):
        with T.Kernel(T.ceildiv(tokens, config.shape[0]), threads=config.threads) as (block,):
            token, lane = block * config.shape[0] + T.get_warp_idx(), T.get_lane_idx()
            if token >= tokens:
                T.thread_return()
            T.assume(token < tokens)
            bound = T.alloc_var(T.float32, init=T.infinity(T.float32))
            for turn in range(config.picks):
                value, index = T.alloc_var(T.float32, init=-T.infinity(T.float32)), T.alloc_var(T.int32, init=-1)
                column = T.alloc_var(T.int32, init=lane)
                while column < width:
                    score = scores[token, column] * sign
                    if value < score < bound:
                        value, index = score, column
                    column += 32
                best_of_warp(value, index)
                bound = value
                if lane == 0:
                    chosen[token, turn] = index

    return pick


def expect(np, rng):
    scores = rng.permutation(6 * 70).reshape(6, 70).astype(np.float32)
    return {"scores": scores}, {"chosen": np.argsort(-scores)[:, :3].astype(np.int64)}
