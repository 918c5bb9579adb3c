"""A small Llama in Relax, with a paged KV cache, 4-bit weights in one projection, and a sampler."""

from typing import Any

import numpy as np
from tvm_workloads import tvm, tvm_module

relax, nn = tvm_module("relax"), tvm_module("relax.frontend.nn")
kv_cache = tvm_module("relax.frontend.nn.llm.kv_cache")
op, spec = nn.op, nn.spec

LAYERS, HEADS, KV_HEADS, HEAD, HIDDEN, INNER, VOCABULARY = 2, 4, 2, 64, 256, 384, 512
HALF = "float16"


def dequantize(words: Any, scales: Any) -> Any:
    def element(row: Any, column: Any) -> Any:
        nibble = words[row, column // 8] >> (column % 8 * 4).astype("uint32") & tvm.tirx.const(15, "uint32")
        return (nibble.astype(HALF) - tvm.tirx.const(7, HALF)) * scales[row, column // 32]

    return tvm.te.compute((words.shape[0], words.shape[1] * 8), element, "dequantize")


class Layer(nn.Module):  # type: ignore[name-defined,misc]
    def __init__(self) -> None:
        self.before_attention, self.before_mlp = (nn.RMSNorm(HIDDEN, -1, 1e-5, bias=False) for _ in range(2))
        self.qkv = nn.Linear(HIDDEN, (HEADS + 2 * KV_HEADS) * HEAD, bias=True)
        self.out = nn.Linear(HEADS * HEAD, HIDDEN, bias=False)
        self.gate_up = nn.Linear(HIDDEN, 2 * INNER, bias=False)
        self.down_words = nn.Parameter((HIDDEN, INNER // 8), "uint32")
        self.down_scales = nn.Parameter((HIDDEN, INNER // 32), HALF)

    def forward(self, x: Any, cache: Any, layer: int) -> Any:
        batch, length, _ = x.shape
        qkv = op.reshape(self.qkv(self.before_attention(x)), (batch, length, HEADS + 2 * KV_HEADS, HEAD))
        attended = cache.attention_with_fused_qkv(layer, qkv, HEADS, HEAD**-0.5)
        x = x + self.out(op.reshape(attended, (batch, length, HEADS * HEAD)))
        gate, up = op.split(self.gate_up(self.before_mlp(x)), 2, axis=-1)
        down = op.tensor_expr_op(dequantize, "dequantize", [self.down_words, self.down_scales])
        return x + op.matmul(op.silu(gate) * up, op.permute_dims(down))


class Llama(nn.Module):  # type: ignore[name-defined,misc]
    def __init__(self, target: Any) -> None:
        self.table = nn.Embedding(VOCABULARY, HIDDEN)
        self.layers = nn.ModuleList([Layer() for _ in range(LAYERS)])
        self.norm = nn.RMSNorm(HIDDEN, -1, 1e-5, bias=False)
        self.head = nn.Linear(HIDDEN, VOCABULARY, bias=False)
        self.target = target

    def embed(self, tokens: Any) -> Any:
        return self.table(tokens)

    def hidden(self, x: Any, cache: Any) -> Any:
        for index, layer in enumerate(self.layers):
            x = layer(x, cache, index)
        return self.norm(x)

    def decode(self, x: Any, cache: Any) -> Any:
        return self.head(self.hidden(x, cache)).astype("float32"), cache

    def prefill(self, x: Any, positions: Any, cache: Any) -> Any:
        return self.head(op.take(self.hidden(x, cache), positions, axis=1)).astype("float32"), cache

    def batch_decode(self, x: Any, cache: Any) -> Any:
        return self.decode(x, cache)

    def verify(self, x: Any, cache: Any) -> Any:
        return self.decode(x, cache)

    def draft(self, x: Any, cache: Any) -> Any:
        return self.decode(x, cache)

    def probabilities(self, logits: Any, temperature: Any) -> Any:
        # A constant of the model's own, which the printer puts in the metadata.
        bias = nn.Tensor.from_const(np.linspace(-1, 1, VOCABULARY, dtype=np.float32))
        return op.softmax((logits + bias) / op.reshape(temperature, (-1, 1)), axis=-1)

    def sample(self, probabilities: Any, draws: Any, rows: Any) -> Any:
        return op.multinomial_from_uniform(probabilities, draws, rows, "int32")

    def rank(self, probabilities: Any) -> Any:
        order = op.argsort(probabilities, axis=-1, descending=True)
        return order, op.cumsum(probabilities, axis=-1)

    def create_cache(self, batch: Any, total: Any, chunk: Any, page: Any, sliding: Any) -> Any:
        layers = relax.ShapeExpr([0, LAYERS])
        rope: list[Any] = [kv_cache.RopeMode.NORMAL, 1, 10000, {}, tvm.tirx.IntImm("int64", 0), HEAD]
        sizes = [LAYERS, HEADS, KV_HEADS, HEAD, HEAD, 0, 0]
        return kv_cache.TIRPagedKVCache(
            "mha", batch, total, chunk, page, sliding, layers, *sizes, *rope, False, HALF, self.target
        )


def exported(target: Any) -> Any:
    """The IRModule, before any pass."""
    model = Llama(target)
    model.to(HALF)
    for layer in model.layers:
        layer.down_words = nn.Parameter((HIDDEN, INNER // 8), "uint32")
    cache, rows = spec.Object(object_type=kv_cache.PagedKVCache), spec.Tensor(["batch", VOCABULARY], "float32")
    methods: dict[str, dict[str, Any]] = {
        "embed": {"tokens": spec.Tensor(["length"], "int32")},
        "decode": {"x": spec.Tensor([1, 1, HIDDEN], HALF), "cache": cache},
        "batch_decode": {"x": spec.Tensor(["batch", 1, HIDDEN], HALF), "cache": cache},
        "verify": {"x": spec.Tensor([1, 4, HIDDEN], HALF), "cache": cache},
        "draft": {"x": spec.Tensor([1, 16, HIDDEN], HALF), "cache": cache},
        "prefill": {
            "x": spec.Tensor([1, "length", HIDDEN], HALF),
            "positions": spec.Tensor(["batch"], "int32"),
            "cache": cache,
        },
        "probabilities": {"logits": rows, "temperature": spec.Tensor(["batch"], "float32")},
        "sample": {
            "probabilities": rows,
            "draws": spec.Tensor(["samples", 1], "float32"),
            "rows": spec.Tensor(["samples", 1], "int32"),
        },
        "rank": {"probabilities": rows},
        "create_cache": dict.fromkeys(["batch", "total", "chunk", "page", "sliding"], int),
    }
    modes = {"$": {"param_mode": "packed", "effect_mode": "none"}}
    return model.export_tvm(spec={name: inputs | modes for name, inputs in methods.items()})[0]
