#include <algorithm>
#include <map>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/shared_plan.h"
#include "passes/host/unaligned_variants.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// What the kernels do with one global storage.
struct TensorUse {
  Storage storage;
  Expr elements;
  bool written = false;
  int alignment = 0;
};
using TensorUses = std::map<uint64_t, TensorUse>;

void add_use(TensorUses& uses, const Storage& storage, bool writes, int alignment) {
  TensorUse& use = uses[storage->id];
  use.storage = storage;
  use.written |= writes;
  use.alignment = std::max({use.alignment, alignment, storage->type.bytes()});
}

// Whether a call in place relies on the order of this tensor's accesses among another's.
bool is_kept_in_order(const Parameter& tensor, const Function& host) {
  const int64_t index = &tensor - host.parameters.data();
  return !tensor.in_order_with.empty() ||
         std::ranges::any_of(host.parameters, [&](const Parameter& each) {
           return std::ranges::count(each.in_order_with, index) > 0;
         });
}

// A grid of just the target's SM count was sized for it too, whoever supplied the number.
int assumed_sms(const Stmt& stmt, const Function& host, const Target& target) {
  const std::optional<Shape> grid = as_ints(stmt.as<Kernel>()->grid);
  const bool fills_target = grid && element_count(*grid) == target.limits.num_sms;
  const int64_t sms = fills_target ? target.limits.num_sms : host.options.assumed_sms;
  return sms > 0 && may_wait_for_blocks(stmt, host) ? static_cast<int>(sms) : 0;
}

class KernelOutliner {
 public:
  KernelOutliner(const Stmt& stmt, const Function& host, TensorUses& all_uses)
      : stmt_(stmt), kernel_(*stmt.as<Kernel>()), host_(host), all_uses_(all_uses) {}

  // Returns the host's part.
  Stmt outline(DeviceFunction& device) {
    Stmt body = take_tensor_maps(kernel_.body);
    Launch launch{device.name, kernel_.grid, shared_bytes()};
    body = pass_tensors(body, device, launch);
    for (const Var& var : free_vars(body)) {
      device.parameters.push_back({.name = var.name(),
                                   .scalar = var,
                                   .may_alias = aliased_maps_.contains(var.id()),
                                   .written = false});
      launch.args.push_back(var);
    }
    device.block_vars = kernel_.block_vars;
    device.thread_var = kernel_.thread_vars[0];
    device.threads = kernel_.threads[0];
    device.body = body;
    device.options = kernel_.options;
    device.location = stmt_.location();
    return seq({seq(maps_), stmt_.with(launch)});
  }

 private:
  Stmt take_tensor_maps(const Stmt& body) {
    Substitution renamed;
    const Stmt rest = rewrite(body, [&](const Stmt& stmt) {
      const auto* map = stmt.as<MakeTensorMap>();
      if (!map) return stmt;
      const bool stored_to = contains_expr(body, [&](const Expr& expr) {
        const auto* called = expr.as<Call>();
        return called && is_tma_store(called->op) && called->args[1].same_as(map->var);
      });
      add_use(all_uses_, map->view.storage, stored_to, kWidestAccessBytes);
      auto same = std::find_if(maps_.begin(), maps_.end(), [&](const Stmt& old) {
        const MakeTensorMap& other = *old.as<MakeTensorMap>();
        return equal(other.view, map->view) && other.box == map->box &&
               other.swizzle_bytes == map->swizzle_bytes && other.windows == map->windows;
      });
      if (same == maps_.end()) same = maps_.insert(same, refresh_definitions(stmt));
      const Var& var = same->as<MakeTensorMap>()->var;
      renamed[map->var.id()] = var;
      if (any_access(body, [&](const Access& access) {
            return access.view.storage == map->view.storage && (access.writes || stored_to);
          }))
        aliased_maps_.insert(var.id());
      return seq({});
    });
    Stmts prefetches;
    for (const Stmt& map : maps_)
      prefetches.push_back(
          perform(map.location(), Op::PrefetchTensorMap, {map.as<MakeTensorMap>()->var}));
    return seq({when(eq(kernel_.thread_vars[0], 0), seq(prefetches)), substitute(rest, renamed)});
  }

  Expr shared_bytes() const {
    Expr end = constant(kInt64, 0);
    visit(kernel_.body, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate && allocate->byte_offset)
        end = maximum(end, allocate->byte_offset + allocated_bytes(*allocate));
    });
    return end;
  }

  // Gives the kernel flat storages of its own for the global memory that it touches.
  Stmt pass_tensors(const Stmt& body, DeviceFunction& device, Launch& launch) {
    TensorUses uses;
    visit(body, [&](const Stmt& stmt) {
      for_each_own_access(stmt, [&](const Access& access) {
        if (access.view.space() != Space::Global) return;
        add_use(uses, access.view.storage, access.writes || access.traits.atomic,
                needed_alignment(access, stmt));
        uses[access.view.storage->id].elements = access.view.shape[0];
      });
    });
    const Effects effects = effects_of(body, host_);
    const bool any_aliases = std::ranges::any_of(host_.parameters, &Parameter::may_alias) ||
                             std::ranges::any_of(uses, [&](const auto& use) {
                               return is_made_from_address(use.second.storage, host_);
                             });
    std::map<uint64_t, Storage> flat;
    for (const auto& [id, use] : uses) {
      const Storage& storage = use.storage;
      add_use(all_uses_, storage, use.written, use.alignment);
      flat[id] = make_storage(storage->name, Space::Global, storage->type, {use.elements},
                              storage->location);
      const auto original =
          std::find_if(host_.parameters.begin(), host_.parameters.end(),
                       [&](const Parameter& each) { return each.tensor == storage; });
      const bool is_parameter = original != host_.parameters.end();
      const bool changes = may_change(effects, storage, host_);
      device.parameters.push_back(
          {.name = is_parameter ? original->name : storage->name,
           .tensor = flat[id],
           .may_alias = any_aliases || effects.opaque || effects.acquires == SyncScope::System ||
                        (is_parameter && is_kept_in_order(*original, host_)),
           .written = use.written || changes,
           .alignment = use.alignment});
      launch.args.push_back(address(whole(storage), Exprs(storage->shape.size(), int32(0))));
    }
    return rewrite_views(body, [&](View view) {
      if (flat.contains(view.storage->id)) view.storage = flat[view.storage->id];
      return view;
    });
  }

  std::vector<Var> free_vars(const Stmt& body) const {
    IdSet bound = defined_vars(body);
    for (const Var& var : bound_vars(stmt_)) bound.insert(var.id());
    std::vector<Var> vars;
    const auto note = [&](const Expr& expr) {
      if (expr.as<Variable>() && bound.insert(expr.as<Variable>()->id).second)
        vars.emplace_back(expr);
    };
    visit_exprs(body, note);
    visit(body, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) visit(allocate->storage->shape[0], note);
    });
    return vars;
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  const Function& host_;
  TensorUses& all_uses_;
  Stmts maps_;
  IdSet aliased_maps_;  // Those whose tensor the threads also reach, with a write on either side.
};

}  // namespace

void split_host_device(Module& module, const PassContext& context) {
  TensorUses uses;
  module.host.body = rewrite(module.host.body, [&](const Stmt& stmt) {
    if (!stmt.as<Kernel>()) return stmt;
    DeviceFunction device{fmt::format("{}_kernel{}", module.host.name, module.kernels.size())};
    Stmt launch = KernelOutliner(stmt, module.host, uses).outline(device);
    device.options.assumed_sms = assumed_sms(stmt, module.host, context.target);
    module.kernels.push_back(std::move(device));
    return launch;
  });
  for (Parameter& parameter : module.host.parameters) {
    const auto use = parameter.tensor ? uses.find(parameter.tensor->id) : uses.end();
    parameter.used = !parameter.tensor || use != uses.end();
    parameter.written = use != uses.end() && use->second.written;
    parameter.alignment = use == uses.end() ? 0 : use->second.alignment;
  }
}

}  // namespace tirc::passes
