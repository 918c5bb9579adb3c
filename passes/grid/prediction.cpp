#include "passes/grid/prediction.h"

#include <algorithm>

#include "ir/printer.h"
#include "passes/analysis/loop_accesses.h"

namespace tirc::passes {
namespace {

// Stands for each dynamic size. Tiles that are counted with `//` leave out all but one element of a
// tile here, so the larger they are the more.
constexpr int64_t kAwkwardSize = 256 * 3 * 5 * 7 - 1;

class HostTimer {
 public:
  HostTimer(Module& module, const PassContext& context) : host_(module.host) {
    // A fallback for odd sizes shares its fast variant's body.
    Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
      if (!times_.contains(key_of(kernel)))
        times_[key_of(kernel)] = predict_kernel(kernel, site, context);
      return kernel;
    });
  }

  void run(Prediction& prediction) {
    const Expr time = time_of(host_.body);
    if (!is_int(time, 0) && is_of_parameters(time)) prediction.time = time;
    prediction.rest = std::move(rest_);
  }

 private:
  static const void* key_of(const Stmt& kernel) { return kernel.as<Kernel>()->body.identity(); }

  bool is_of_parameters(const Expr& expr) const {
    return is_pure(expr) && std::ranges::all_of(with_variables_of(expr, {}), [&](const Var& var) {
             return std::ranges::any_of(
                 host_.parameters, [&](const Parameter& each) { return each.scalar.same_as(var); });
           });
  }

  Expr time_of(const Stmt& stmt) {
    Expr time = constant(kInt64, 0);
    if (const auto* all = stmt.as<Seq>()) {
      for (const Stmt& each : all->stmts) time = time + time_of(each);
    } else if (const auto* let = stmt.as<Let>()) {
      values_[let->var.id()] = substitute(let->value, values_);
    } else if (const auto* loop = stmt.as<For>()) {
      time = time_of(loop->body) * cast(kInt64, substitute(loop->extent, values_));
    } else if (const auto* branch = stmt.as<If>()) {
      time = time_of_branches(*branch);
    } else if (stmt.as<Kernel>() && times_.at(key_of(stmt))) {
      time = substitute(times_.at(key_of(stmt)), values_);
      note_demands(stmt);
    } else {
      rest_ += to_string(substitute(stmt, values_));
    }
    return time;
  }

  Expr time_of_branches(const If& branch) {
    Expr taken = time_of(branch.then_body);
    if (!branch.else_body) return taken;
    const Expr other = time_of(branch.else_body), condition = substitute(branch.condition, values_);
    if (equal(taken, other)) return taken;
    return is_of_parameters(condition) ? select(condition, taken, other) : maximum(taken, other);
  }

  // Such as that the tile divides a size.
  void note_demands(const Stmt& kernel) {
    visit(kernel, [&](const Stmt& stmt) {
      const Call* assumption = as_call(stmt, Op::Assume);
      if (!assumption && !stmt.as<Assert>()) return;
      const Expr condition =
          substitute(assumption ? assumption->args[0] : stmt.as<Assert>()->condition, values_);
      if (is_of_parameters(condition)) rest_ += to_string(condition) + "\n";
    });
  }

  const Function& host_;
  std::map<const void*, Expr> times_;
  Substitution values_;
  std::string rest_;
};

// A ragged tile ends outside its tensor. One that starts there has been counted wrongly, as with
// `Scales[k]` and tiles that are half as deep as the scales' groups. Within a tile, nothing may.
bool starts_outside(const Access& access, Site& site) {
  Substitution corner;
  if (const auto* loop = site.enclosing<Parallel>(); loop && access.view.space() == Space::Global)
    for (const Var& var : loop->vars) corner[var.id()] = constant(var.type(), 0);
  for (size_t dim = 0; dim < access.indices.size(); ++dim)
    if (site.analyzer().bounds(substitute(access.indices[dim], corner)).max >=
        site.analyzer().bounds(access.view.shape[dim]).max)
      return true;
  return false;
}

// As with a split loop whose shares are stored, and not added.
bool is_shared_by_blocks(const Access& access, Site& site) {
  const Sources sources(site.kernel());
  Exprs deciding = {address(access.view, access.indices)};
  for (const Stmt& owner : site.device_owners())
    if (owner.as<If>()) deciding.push_back(owner.as<If>()->condition);
  return std::ranges::any_of(site.kernel().as<Kernel>()->block_vars, [&](const Var& block) {
    return site.analyzer().bounds(block).max > 0 &&
           std::ranges::none_of(deciding,
                                [&](const Expr& each) { return sources.depends_on(each, block); });
  });
}

void note_liberties(const Access& access, Site& site, Prediction& prediction) {
  using enum Prediction::Liberty;
  const std::vector<Parameter>& parameters = site.function().parameters;
  const Parameter* tensor = site.parameter(access.view.storage);
  const size_t position = tensor ? tensor - parameters.data() : parameters.size();
  if (starts_outside(access, site)) prediction.liberties.emplace(position, StartsOutside);
  if (!tensor) return;
  prediction.liberties.emplace(position, !access.writes         ? Reads
                                         : access.traits.atomic ? Accumulates
                                                                : Stores);
  if (access.writes && !access.traits.atomic && is_shared_by_blocks(access, site))
    prediction.liberties.emplace(position, SharedByBlocks);
}

void measure_reach(Module module, Prediction& prediction) {
  Substitution sizes;
  for (const Parameter& each : module.host.parameters)
    if (each.role == ParameterRole::Size)
      sizes[each.scalar.id()] = constant(each.scalar.type(), kAwkwardSize);
  module.host.body = substitute(module.host.body, sizes);
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
    const auto note = [&](const View& view, const Exprs& origin, const Exprs& extents) {
      const Parameter* tensor = site.parameter(view.storage);
      if (!tensor) return;
      const size_t position = tensor - site.function().parameters.data();
      for (size_t dim = 0; dim < origin.size(); ++dim) {
        const Expr end = extents.empty() ? origin[dim] + 1 : origin[dim] + extents[dim];
        int64_t& reach = prediction.reach[{position, origin.size(), dim}];
        reach = std::max(reach, std::min(site.analyzer().bounds(end).max,
                                         site.analyzer().bounds(view.shape[dim]).max));
      }
    };
    if (const auto* copy = stmt.as<Copy>())
      for (const Region* region : {&copy->source, &copy->destination})
        note(region->view, region->origin, region->extents);
    for_each_own_access(stmt, [&](const Access& access) {
      note(access.view, access.indices, {});
      note_liberties(access, site, prediction);
    });
    return Stmt();
  });
}

}  // namespace

Prediction predict(Module module, const PassContext& context) {
  Prediction prediction;
  measure_reach(module, prediction);
  HostTimer(module, context).run(prediction);
  return prediction;
}

bool are_comparable(const Prediction& a, const Prediction& b) {
  return a.time && b.time && a.rest == b.rest;
}

bool is_as_careful(const Prediction& a, const Prediction& b) {
  return std::ranges::includes(b.liberties, a.liberties);
}

bool reaches_as_far(const Prediction& a, const Prediction& b) {
  return std::ranges::all_of(b.reach, [&](const auto& each) {
    const auto found = a.reach.find(each.first);
    return found == a.reach.end() || found->second >= each.second;
  });
}

}  // namespace tirc::passes
