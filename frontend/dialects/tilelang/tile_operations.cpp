// Copies, fills, matrix products, reductions and scans.
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/call_annotations.h"
#include "frontend/dialects/tilelang/copy.h"
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/tfloat32.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"
#include "ir/printer.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;
using ir::Region;

// The elements arrive as float32, and are rounded where they lie.
void round_elements(Session& session, const Region& region) {
  trace_elements(
      session, region, region.view.space() != ir::Space::Local, [&](const ir::Exprs& at) {
        Expr inside = ir::boolean(true);
        for (size_t dim = 0; dim < at.size(); ++dim)
          inside = ir::logical_and(
              inside, ir::logical_and(ir::le(0, at[dim]), ir::lt(at[dim], region.view.shape[dim])));
        const Expr rounded = round_to_tfloat32(ir::load(region.view, at, region.view.type.lanes));
        const ir::Stmt store(ir::Store{region.view, at, rounded}, session.location());
        session.builder().add(session.builder().can_prove(inside) ? store
                                                                  : ir::when(inside, store));
      });
}

// Tile statements take effect in order, so nothing can see which thread moved an element, and the
// loop's layout is a hint.
Value copy(Session& session, const Bound& args) {
  const CallAnnotations annotations(session, args, "parallel_loop_layout");
  const Value &source = args["src"], &destination = args["dst"];
  if (as_element(source) && as_element(destination)) {
    store(session, destination.as<Scalar>()->element, source);
    return {};
  }
  Builder& builder = tile_builder(session, "T.copy");
  const ir::Copy copy = pair_regions(session, source, destination, "T.copy");
  builder.emit(copy);
  // 16-bit floats have no more bits of fraction than tfloat32.
  if (holds_tfloat32(session, copy.destination.view) &&
      !holds_tfloat32(session, copy.source.view) &&
      copy.source.view.type.bits() > (copy.source.view.type.is_float() ? 16 : 8))
    round_elements(session, copy.destination);
  return {};
}

Value fill(Session& session, const Value& buffer, const Value& value, std::string_view what) {
  const Region region = to_region(session, buffer, "what is filled");
  const bool is_tile = region.view.space() != ir::Space::Local;
  Builder& builder = is_tile ? tile_builder(session, what) : session.kernel_builder(what);
  const Expr stored = builder.snapshot(
      rounded_for(session, region.view, convert(session, region.view.type, value)));
  trace_elements(session, region, is_tile, [&](const ir::Exprs& indices) {
    builder.emit(ir::Store{region.view, indices, stored});
  });
  return {};
}

struct Matrix {
  Region region;
  int64_t rows;
  int64_t columns;
};

Matrix to_matrix(Session& session, const Value& value, const std::string& role, bool transposed,
                 Op form) {
  const Region region = to_region(session, value, "T.gemm's " + role);
  const std::string& name = region.view.name();
  for (const Expr& extent : region.extents)
    if (!ir::as_int(extent))
      session.refuse(
          "T.gemm needs tiles of constant size, but `{}` has the extent `{}`, which is "
          "known only at run time",
          name, ir::to_string(extent));
  const ir::Shape extents = ir::as_ints(region.extents).value();
  const size_t rank = extents.size();
  if (rank < 2 || as_element(value) || ir::element_count({extents.begin(), extents.end() - 2}) != 1)
    session.refuse(
        "T.gemm's {} must be a matrix, after any leading extents of 1, but `{}` is {} here", role,
        name, describe(region.extents));
  const ir::Space space = region.view.space();
  if (space == ir::Space::Tensor && form != Op::TileTcgen05)
    session.refuse("`{}` is in tensor memory, so it can only be part of a tcgen05 GEMM", name);
  if (role == "C" && form != Op::TileTcgen05 && space != ir::Space::Fragment)
    session.refuse("T.gemm accumulates in a fragment, and `{}` is not one", name);
  if (space == ir::Space::Global || space == ir::Space::Local)
    session.refuse("T.gemm reads shared memory or fragments: copy `{}` to one of them first", name);
  return {region, extents[rank - (transposed ? 1 : 2)], extents[rank - (transposed ? 2 : 1)]};
}

// Releases differ in how many hints precede the barrier.
Value barrier_argument(const Bound& args) {
  const Values& given = args.arguments().positional;
  constexpr size_t kFirstPlace = 7;
  for (size_t place = kFirstPlace; place < given.size(); ++place)
    if (given[place].object() && given[place].object()->is_runtime_value()) return given[place];
  return args["mbar"].as<eval::Dict>() ? Value() : args["mbar"];
}

// `depth_ratio` is how many rows of B each column of A stands for.
ir::Gemm to_gemm(Session& session, const Bound& args, Op form, bool is_paired, const Value& barrier,
                 int depth_ratio = 1) {
  tile_builder(session, "T.gemm");
  const bool is_in_tensor_memory =
      to_region(session, args["C"], "T.gemm's C").view.space() == ir::Space::Tensor;
  const Op instruction = form == Op::TileGemm && is_in_tensor_memory ? Op::TileTcgen05 : form;
  if (is_paired && form != Op::TileTcgen05)
    session.raise("TypeError", "only T.tcgen05_gemm takes `use_2cta=`");
  if (is_paired) pair_products(session);
  if (!barrier.is_none() && instruction != Op::TileTcgen05)
    session.refuse("only a GEMM into tensor memory takes `mbar=`");
  const bool transpose_a = session.truth(args["transpose_A"]);
  const bool transpose_b = session.truth(args["transpose_B"]);
  const Matrix a = to_matrix(session, args[0], "A", transpose_a, instruction);
  const Matrix b = to_matrix(session, args["B"], "B", transpose_b, instruction);
  const Matrix c = to_matrix(session, args["C"], "C", false, instruction);
  if (a.columns * depth_ratio != b.rows || a.rows != c.rows ||
      b.columns * (is_paired ? 2 : 1) != c.columns)
    session.refuse("T.gemm cannot multiply {} x {} by {} x {}{} into {} x {}{}", a.rows,
                   a.columns * depth_ratio, b.rows, b.columns,
                   is_paired ? " in each of two blocks" : "", c.rows, c.columns,
                   transpose_a || transpose_b ? " (after transposing)" : "");
  const int64_t policy = session.to_int(args["policy"], "`policy`");
  if (policy < 0 || policy > static_cast<int>(ir::WarpPolicy::FullColumn))
    session.refuse("`policy` must be a member of T.GemmWarpPolicy");
  return {a.region,
          b.region,
          c.region,
          transpose_a,
          transpose_b,
          to_condition(session, args["clear_accum"]),
          static_cast<ir::WarpPolicy>(policy),
          form,
          barrier.is_none() ? Expr() : to_barrier(session, barrier)};
}

// T.gemm waits for its product, which is right whatever `wg_wait` allows.
Value gemm(Session& session, const Bound& args, Op form) {
  const CallAnnotations annotations(session, args, "use_2cta wg_wait");
  const bool is_paired =
      session.truth(args["use_2cta"]) || session.truth(annotations.get("use_2cta"));
  const ir::Gemm product = to_gemm(session, args, form, is_paired, barrier_argument(args));
  session.builder().emit(product);
  const std::optional<int64_t> in_flight = annotations.get("wg_wait", args["wg_wait"]).as_int();
  if (form == Op::TileWgmma && in_flight >= 0)
    session.builder().perform(Op::ManualWgmmaWait, {ir::int32(in_flight.value())});
  return {};
}

// It is complete at once, so a later wait for it finds nothing to do.
Value sparse_gemm(Session& session, const Bound& args) {
  const CallAnnotations annotations(session, args, "wg_wait");
  ir::Gemm product = to_gemm(session, args, Op::TileGemm, false, {}, 2);
  if (product.c.view.space() != ir::Space::Fragment)
    session.refuse("T.gemm_sp accumulates in a fragment, and `{}` is not one",
                   product.c.view.name());
  product.transpose_metadata = session.truth(args["transpose_E"]);
  const Matrix kept = to_matrix(session, args[0], "A", product.transpose_a, Op::TileGemm);
  const Matrix places =
      to_matrix(session, args["E"], "E", product.transpose_metadata, Op::TileGemm);
  const ir::Type type = places.region.view.type;
  if (!type.is_integer() || type.is_emulated() || type.lanes > 1)
    session.refuse("T.gemm_sp's E holds integers of 8 bits or more, not {}", type.name());
  const int64_t bits = kept.columns * (kept.region.view.type.bits() == 32 ? 4 : 2);
  if (places.rows != kept.rows || places.columns * type.bits() != bits)
    session.refuse("T.gemm_sp's E needs {} rows of {} bits, but has {} of {}", kept.rows, bits,
                   places.rows, places.columns * type.bits());
  product.metadata = {places.region};
  session.builder().emit(std::move(product));
  return {};
}

Value scaled_gemm(Session& session, const Bound& args, Op form) {
  ir::Gemm product = to_gemm(session, args, form, session.truth(args["use_2cta"]), args["mbar"]);
  add_scales(session, args, product);
  session.builder().emit(product);
  return {};
}

void define_scaled_gemm(Vocabulary& words, std::string_view name, Op form) {
  words.def(
      fmt::format("T.{}(A, B, C, SFA_tmem, SFB_tmem, transpose_A=False, transpose_B=False, "
                  "clear_accum=False, wg_wait=0, mbar=None, *, k_start, sf_a_granularity_k, "
                  "sf_b_granularity_k, use_2cta=False, policy=0)",
                  name),
      [form](Session& session, const Bound& args) { return scaled_gemm(session, args, form); });
}

int to_dim(Session& session, const Value& value, const Region& region) {
  const int64_t dim = to_constant(session, value, "`dim`"), rank = std::ssize(region.extents);
  if (dim < -rank || dim >= rank)
    session.refuse("dim={} is out of range: `{}` has {} dimension(s)", dim, region.view.name(),
                   rank);
  return dim < 0 ? dim + rank : dim;
}

void require_extents(Session& session, const Region& region, const ir::Exprs& wanted) {
  const ir::Exprs has = without_ones(region.extents), needs = without_ones(wanted);
  bool agree = has.size() == needs.size();
  for (size_t dim = 0; agree && dim < has.size(); ++dim)
    agree = session.builder().can_prove(ir::eq(has[dim], needs[dim]));
  if (!agree)
    session.refuse("the result is {}, but `{}` is {}", describe(wanted), region.view.name(),
                   describe(region.extents));
}

struct Reduction {
  std::string_view name;
  Op combine;
  bool absolute = false;
};

constexpr Reduction kReductions[] = {
    {"sum", Op::Add},          {"max", Op::Max},          {"min", Op::Min},
    {"abssum", Op::Add, true}, {"absmax", Op::Max, true}, {"bitand", Op::BitAnd},
    {"bitor", Op::BitOr},      {"bitxor", Op::BitXor},
};

// TileLang 0.1.9 has it where later releases have `batch`.
bool propagates_nan(Session& session, const Bound& args) {
  const Value keyword = args["batch"].as_bool() ? args["batch"] : args["nan_propagate"];
  return session.truth(CallAnnotations(session, args, "nan_propagate")
                           .get("nan_propagate", keyword.as<eval::Dict>() ? Value() : keyword));
}

Value reduce(Session& session, const Bound& args, const Reduction& kind) {
  const bool keeps_nan = propagates_nan(session, args);
  const std::string what = fmt::format("T.reduce_{}", kind.name);
  Builder& builder = tile_builder(session, what);
  ir::Reduce reduce{to_region(session, args["buffer"], "what is reduced"),
                    to_region(session, args["out"], "`out`")};
  reduce.dim = to_dim(session, args["dim"], reduce.source);
  reduce.combine = kind.combine;
  reduce.absolute = kind.absolute;
  reduce.clear = session.truth(args["clear"]);
  if (reduce.destination.view.type.is_float()) {
    if (kind.name.starts_with("bit")) session.refuse("{} takes integers", what);
    if (keeps_nan && kind.combine != Op::Add)
      reduce.combine = kind.combine == Op::Max ? Op::MaxNan : Op::MinNan;
  }
  ir::Exprs remaining = reduce.source.extents;
  remaining.erase(remaining.begin() + reduce.dim);
  require_extents(session, reduce.destination, remaining);
  builder.emit(std::move(reduce));
  return {};
}

Value reduce_by_name(Session& session, const Bound& args) {
  const std::string& name = session.to_str(args["reduce_type"], "`reduce_type`");
  for (const Reduction& kind : kReductions)
    if (kind.name == name) return reduce(session, args, kind);
  session.refuse("there is no reduction \"{}\"", name);
}

Value scan(Session& session, const Bound& args, Op combine) {
  Builder& builder = tile_builder(session, "a scan");
  require_hints(session, args);
  ir::Scan scan{to_region(session, args["src"], "`src`"),
                to_region(session, args[args["dst"].is_none() ? "src" : "dst"], "`dst`")};
  scan.dim = to_dim(session, args["dim"], scan.source);
  scan.combine = combine;
  scan.reverse = session.truth(args["reverse"]);
  require_extents(session, scan.destination, scan.source.extents);
  builder.emit(std::move(scan));
  return {};
}

}  // namespace

void define_tile_primitives(Vocabulary& words) {
  define_scaled_gemm(words, "awaited_scaled_gemm", Op::TileGemm);
}

void define_tile_operations(Vocabulary& words) {
  words.def(
      "T.copy(src, dst, coalesced_width=None, disable_tma=False, eviction_policy=None, "
      "prefer_instruction=None, annotations=None, loop_layout=None)",
      copy);
  words.def("T.fill(buffer, value, annotations=None)", [](Session& session, const Bound& args) {
    require_hints(session, args);
    return fill(session, args[0], args[1], "T.fill");
  });
  words.def("T.clear(buffer, annotations=None)", [](Session& session, const Bound& args) {
    require_hints(session, args);
    return fill(session, args[0], 0, "T.clear");
  });

  for (const Op form : {Op::TileGemm, Op::TileWgmma, Op::TileTcgen05})
    words.def(
        fmt::format(
            "T.{}(A, B, C, transpose_A=False, transpose_B=False, policy=0, clear_accum=False, "
            "k_pack=1, wg_wait=None, mbar=None, annotations=None, use_2cta=False)",
            ir::info(form).name),
        [form](Session& session, const Bound& args) { return gemm(session, args, form); });
  define_scaled_gemm(words, "tcgen05_gemm_blockscaled", Op::TileTcgen05);
  words.alias("tcgen05_mma_blockscaled", "tcgen05_gemm_blockscaled");
  words.alias("tcgen05_mma", "tcgen05_gemm");
  words.alias("wgmma_mma", "wgmma_gemm");
  words.def(
      "T.gemm_sp(A_sparse, E, B, C, transpose_A=False, transpose_E=False, transpose_B=False, "
      "policy=0, clear_accum=False, k_pack=1, wg_wait=0, annotations=None)",
      sparse_gemm);
  words.alias("gemm_sp_v2", "gemm_sp");
  words.alias("wgmma_gemm_sp", "gemm_sp");
  words.alias("gemm_v1", "gemm");
  words.alias("gemm_v2", "gemm");

  constexpr std::string_view kOptions =
      "dim=-1, clear=True, batch=1, nan_propagate=False, annotations=None";
  for (const Reduction& kind : kReductions)
    words.def(fmt::format("T.reduce_{}(buffer, out, {})", kind.name, kOptions),
              [&kind](Session& session, const Bound& args) { return reduce(session, args, kind); });
  words.def(fmt::format("T.reduce(buffer, out, reduce_type, {})", kOptions), reduce_by_name);
  for (const auto& [name, combine] : {std::pair("cumsum", Op::Add), {"cummax", Op::Max}})
    words.def(
        fmt::format("T.{}(src, dst=None, dim=0, reverse=False, annotations=None)", name),
        [op = combine](Session& session, const Bound& args) { return scan(session, args, op); });
}

}  // namespace tirc::tilelang
