#include "passes/host/unaligned_variants.h"

#include <algorithm>
#include <bit>

#include "ir/unaligned_variant.h"
#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

void raise(TensorAlignments& alignments, const Storage& storage, int bytes) {
  alignments[storage->id] = std::max(alignments[storage->id], bytes);
}

// Each thread may take `share` neighbouring iterations of the last variable.
void note_runs(const std::vector<Var>& vars, const Shape& extents, int64_t share, const Stmt& body,
               Site& site, TensorAlignments& asked) {
  const Analyzer::Scope scope(site.analyzer());
  for (size_t dim = 0; dim < vars.size(); ++dim)
    site.analyzer().bind_range(vars[dim], index_constant(extents[dim]));
  const IdSet inner = defined_vars(body);
  int widest = 1;
  for_each_access(body, [&](const Access& access) {
    if (access.view.space() != Space::Local) widest = std::max(widest, access.view.type.bytes());
  });
  const auto run = static_cast<int>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(kLongestRunBytes / widest, 1, share)));
  for_each_access(body, [&](const Access& access) {
    if (access.view.space() != Space::Global || access.form != Access::Form::Element ||
        uses_any(address(access.view, access.indices), inner) ||
        !has_unit_stride(access.view, access.indices, vars.back(), site.analyzer()))
      return;
    const Exprs start = substitute(access.indices, {{vars.back().id(), int32(0)}});
    const int width = std::min(run, access_width(access.view, start, extents.back(), site));
    raise(asked, access.view.storage, width * access.view.type.bytes());
  });
}

int64_t share_of(const Shape& extents, const Site& site) {
  return std::max<int64_t>(element_count(extents) / site.thread_count(), 1);
}

// A loop over one row of a fragment spreads that row over all threads, in every other loop too.
int64_t longest_fragment_run(const Stmt& kernel, Site& site) {
  int64_t run = kWidestAccessBytes;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<Parallel>();
    if (loop && any_access(stmt, [&](const Access& access) {
          return access.view.space() == Space::Fragment &&
                 access.indices.size() > loop->vars.size();
        }))
      run = std::min(run, share_of(as_ints(loop->extents).value_or(Shape()), site));
  });
  return run;
}

void note_asked(const Stmt& stmt, int64_t fragment_run, Site& site, TensorAlignments& asked) {
  for_each_own_access(stmt, [&](const Access& access) {
    raise(asked, access.view.storage, access.lanes * access.view.type.bytes());
  });
  if (const auto* lanes = stmt.as<For>(); lanes && lanes->loop_kind == ForKind::Vectorized)
    if (const int64_t count = as_int(lanes->extent).value_or(0); count > 0)
      note_runs({lanes->var}, {count}, count, lanes->body, site, asked);
  const auto* copy = stmt.as<Copy>();
  const Stmt tile =
      copy && copy->op == Op::TileCopy ? copy_as_loop(*copy, stmt.location(), site) : stmt;
  const auto* loop = tile.as<Parallel>();
  const std::optional<Shape> extents = loop ? as_ints(loop->extents) : std::nullopt;
  if (!loop || !extents || extents->empty() || element_count(*extents) < 1) return;
  int64_t share = share_of(*extents, site);
  if (touches(tile, Space::Fragment)) share = std::min(share, fragment_run);
  note_runs(loop->vars, *extents, share, loop->body, site, asked);
}

// Makes the plain loads, stores and atomic adds of some tensors lane by lane.
class LaneSplitter : public Mutator {
 public:
  explicit LaneSplitter(const IdSet& tensors) : tensors_(tensors) {}

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    const auto* loaded = expr.as<Load>();
    if (!loaded || !is_split(loaded->view, expr.type(), loaded->indices[0])) return expr;
    Exprs lanes;
    for (int lane = 0; lane < expr.type().lanes; ++lane)
      lanes.push_back(load(loaded->view, {loaded->indices[0] + lane}));
    return make_vector(lanes);
  }

  Stmt mutate_stmt(const Stmt& original) override {
    if (!original.as<Store>() && !original.as<Evaluate>()) return Mutator::mutate_stmt(original);
    Stmt stmt = Mutator::mutate_stmt(original);
    const auto* store = stmt.as<Store>();
    const Call* sum = as_call(stmt, Op::AtomicAdd);
    if (!store && !(sum && sum->args[0].as<Address>())) return stmt;
    const Address place =
        store ? Address{store->view, store->indices} : *sum->args[0].as<Address>();
    const Expr& value = store ? store->value : sum->args[1];
    if (!is_split(place.view, value.type(), place.indices[0])) return stmt;
    const Var first("first", place.indices[0].type()), held("stored", value.type());
    Stmts stmts = {stmt.with(Let{first, place.indices[0]}), stmt.with(Let{held, value})};
    for (int lane = 0; lane < value.type().lanes; ++lane) {
      const Expr part = extract_lane(held, lane);
      stmts.push_back(store ? stmt.with(Store{place.view, {first + lane}, part})
                            : perform(stmt.location(), Op::AtomicAdd,
                                      {address(place.view, {first + lane}), part, sum->args[2]}));
    }
    return seq(stmts);
  }

 private:
  bool is_split(const View& view, Type type, const Expr& index) const {
    return tensors_.contains(view.storage->id) && type.lanes > 1 && view.type.lanes == 1 &&
           !has_effect(index);
  }

  const IdSet& tensors_;
};

// Null if no tensor of `asked` would need less of it.
std::optional<DeviceFunction> make_variant(const DeviceFunction& kernel, const Launch& launch,
                                           const TensorAlignments& asked) {
  IdSet tensors;
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter& each = kernel.parameters[index];
    const auto* argument = launch.args[index].as<Address>();
    const auto found = argument ? asked.find(argument->view.storage->id) : asked.end();
    if (found != asked.end() && each.alignment > found->second) tensors.insert(each.tensor->id);
  }
  if (tensors.empty()) return std::nullopt;
  DeviceFunction variant = kernel;
  variant.name = unaligned_variant_name(kernel.name);
  variant.options.plan.emplace_back("fallback, for tensors that are less aligned");
  variant.body = LaneSplitter(tensors).mutate_stmt(kernel.body);
  TensorAlignments needed;
  visit(variant.body, [&](const Stmt& stmt) {
    for_each_own_access(stmt, [&](const Access& access) {
      raise(needed, access.view.storage, needed_alignment(access, stmt));
    });
  });
  bool needs_less = false;
  for (Parameter& each : variant.parameters) {
    if (!each.tensor || !tensors.contains(each.tensor->id)) continue;
    needs_less |= needed[each.tensor->id] < each.alignment;
    each.alignment = needed[each.tensor->id];
  }
  return needs_less ? std::optional(variant) : std::nullopt;
}

}  // namespace

int needed_alignment(const Access& access, const Stmt& stmt) {
  const Call* async = as_call(stmt, Op::CpAsync);
  return async && access.form == Access::Form::Address
             ? static_cast<int>(as_int(async->args[2]).value_or(kWidestAccessBytes))
             : access.view.type.bytes() * access.lanes;
}

TensorAlignments find_asked_alignments(Module module) {
  TensorAlignments asked;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const int64_t fragment_run = longest_fragment_run(kernel, site);
    site.visit_inside(kernel,
                      [&](const Stmt& stmt) { note_asked(stmt, fragment_run, site, asked); });
    // Its tiles go by TMA and cp.async, and a second kernel would double a long compilation.
    if (contains_a<Gemm>(kernel))
      for_each_access(kernel, [&](const Access& access) {
        raise(asked, access.view.storage, kWidestAccessBytes);
      });
    return kernel;
  });
  std::erase_if(asked, [&](const auto& each) {
    return std::ranges::none_of(module.host.parameters, [&](const Parameter& parameter) {
      return parameter.tensor && parameter.tensor->id == each.first;
    });
  });
  return asked;
}

void add_unaligned_variants(Module& module, const TensorAlignments& asked) {
  TensorAlignments needed = asked;
  visit(module.host.body, [&](const Stmt& stmt) {
    if (const auto* map = stmt.as<MakeTensorMap>())
      raise(needed, map->view.storage, kWidestAccessBytes);
    const auto* launch = stmt.as<Launch>();
    if (!launch) return;
    const DeviceFunction* least =
        &*std::ranges::find(module.kernels, launch->kernel, &DeviceFunction::name);
    if (std::optional<DeviceFunction> variant = make_variant(*least, *launch, asked))
      least = &module.kernels.emplace_back(std::move(*variant));
    for (size_t index = 0; index < launch->args.size(); ++index)
      if (const auto* argument = launch->args[index].as<Address>())
        raise(needed, argument->view.storage, least->parameters[index].alignment);
  });
  for (Parameter& each : module.host.parameters)
    if (each.tensor && asked.contains(each.tensor->id))
      each.alignment = std::min(each.alignment, needed[each.tensor->id]);
}

}  // namespace tirc::passes
