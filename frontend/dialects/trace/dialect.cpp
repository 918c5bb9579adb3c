#include "frontend/dialects/trace/dialect.h"

namespace tirc::trace {
namespace {

using ir::Space;

// The first spelling of a space is the one that `scope()` gives.
constexpr Dialect::Scope kTileLangScopes[] = {
    {"global", Space::Global},           {"shared.dyn", Space::Shared},
    {"shared", Space::Shared},           {"local", Space::Local},
    {"local.fragment", Space::Fragment}, {"local.var", Space::Local},
    {"shared.tmem", Space::Tensor},
};

constexpr Dialect::Scope kTvmScriptScopes[] = {
    {"", Space::Global},
    {"global", Space::Global},
    {"shared", Space::Shared},
    {"shared.dyn", Space::Shared},
    {"local", Space::Local},
    {"warp", Space::Warp},
    {"wmma.matrix_a", Space::Warp},
    {"wmma.matrix_b", Space::Warp},
    {"wmma.accumulator", Space::Warp},
    {"m16n8k8.matrixA", Space::Warp},
    {"m16n8k8.matrixB", Space::Warp},
    {"m16n8k8.matrixC", Space::Warp},
};

}  // namespace

constexpr Dialect kTileLang = {
    .scopes = kTileLangScopes,
    .counts_from_end = true,
    .slices_have_steps = false,
    .sizes_may_be_text = false,
    .literals_adapt = false,
    .guards_bounds = true,
    .pointers_are_flat = false,
    .most_lanes = 64,
};

constexpr Dialect kTvmScript = {
    .scopes = kTvmScriptScopes,
    .counts_from_end = false,
    .slices_have_steps = true,
    .sizes_may_be_text = true,
    .literals_adapt = true,
    .guards_bounds = false,
    .pointers_are_flat = true,
    .most_lanes = 256,
};

}  // namespace tirc::trace
