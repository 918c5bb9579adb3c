// Puts a warp's buffer in registers if each lane is proved to keep to its own elements:
//
//   W = allocate([256], space="warp")   ->   W = allocate([8], space="local")
//   W[tx % 32 * 8 + i] = x                   W[i] = x
//
// Otherwise each warp gets a copy in shared memory.
#include <algorithm>

#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Elements are dealt to the lanes in runs of `run`. Whether each lane touches only its own.
bool stays_in_lane(const Stmt& kernel, const Storage& storage, int64_t run, Site& site) {
  const Expr lane = flat_thread(*kernel.as<Kernel>()) % kWarpSize;
  bool stays = true;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    for_each_own_access(stmt, [&](const Access& access) {
      if (!stays || access.view.storage != storage) return;
      const Expr owner = logical_offset(access.view, access.indices, kInt32) / run % kWarpSize;
      stays = access.view.type.bytes() == storage->type.bytes() && run % access.lanes == 0 &&
              is_int(site.analyzer().simplify(owner - lane), 0);
    });
  });
  return stays;
}

class RegisterMapper : public Mutator {
 public:
  RegisterMapper(const Storage& storage, int64_t elements, int64_t run)
      : storage_(storage),
        run_(run),
        registers_(make_storage(storage->name, Space::Local, storage->type,
                                {ceildiv(elements, run * kWarpSize) * run}, storage->location)) {}

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    const auto* loaded = expr.as<Load>();
    return loaded && loaded->view.storage == storage_ ? Expr(expr.type(), mapped(*loaded)) : expr;
  }

  Stmt mutate_stmt(const Stmt& original) override {
    Stmt stmt = Mutator::mutate_stmt(original);
    if (const auto* store = stmt.as<Store>(); store && store->view.storage == storage_)
      return stmt.with(mapped(*store));
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage != storage_) return stmt;
    return stmt.with(Allocate{.storage = registers_, .versions = allocate->versions});
  }

 private:
  template <class Element>
  Element mapped(Element element) const {
    const Expr offset = logical_offset(element.view, element.indices, kInt32);
    element.view = {registers_, element.view.type, registers_->shape, {}, {}, element.view.version};
    element.indices = {offset / (run_ * kWarpSize) * run_ + offset % run_};
    return element;
  }

  Storage storage_;
  int64_t run_;
  Storage registers_;
};

Stmt lower_storage(const Stmt& stmt, const Storage& storage, Site& site) {
  const int64_t elements = element_count(as_ints(storage->shape).value_or(Shape{0}));
  const bool is_addressed = any_access(stmt, [&](const Access& access) {
    return access.view.storage == storage && access.form != Access::Form::Element;
  });
  for (const int64_t run : Shape{8, 16, 4, 2, 1, elements / kWarpSize})
    if (elements > 0 && run > 0 && !is_addressed && stays_in_lane(stmt, storage, run, site))
      return RegisterMapper(storage, elements, run).mutate_stmt(stmt);

  // Compaction made one copy cover threadIdx.x.
  const Kernel& kernel = *stmt.as<Kernel>();
  const int64_t row = kernel.threads[0];
  const int64_t sharing = row == 1 || row % kWarpSize == 0 ? kWarpSize : row;
  const int copies = static_cast<int>((element_count(kernel.threads) + sharing - 1) / sharing);
  const Stmt versioned = select_version(stmt, {storage->id}, copies, flat_thread(kernel) / sharing);
  return move_to_space(multiply_versions(versioned, {storage->id}, copies), storage, Space::Shared);
}

}  // namespace

void lower_warp_storage(Module& module, const PassContext& /*context*/) {
  std::vector<Storage> storages;
  visit(module.host.body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Warp) storages.push_back(allocate->storage);
  });
  if (storages.empty() && !calls(module.host.body, Op::LaneIndex)) return;
  Site::rewrite_kernels(module, [&](const Stmt& original, Site& site) {
    const Expr lane = flat_thread(*original.as<Kernel>()) % kWarpSize;
    Stmt kernel = rewrite_exprs(
        original, [&](const Expr& expr) { return as_call(expr, Op::LaneIndex) ? lane : expr; });
    if (calls(kernel, Op::Mma) && element_count(kernel.as<Kernel>()->threads) % kWarpSize != 0)
      throw CompileError(kernel.location(),
                         fmt::format("tensor cores need whole warps, but a block has {} threads",
                                     element_count(kernel.as<Kernel>()->threads)));
    for (const Storage& storage : storages)
      if (contains(kernel, [&](const Stmt& stmt) {
            return stmt.as<Allocate>() && stmt.as<Allocate>()->storage == storage;
          }))
        kernel = lower_storage(kernel, storage, site);
    return kernel;
  });
}

}  // namespace tirc::passes
