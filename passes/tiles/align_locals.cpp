// Nothing is known of a value that is loaded, even from a local. Where all that a local is ever
// given is a multiple of a power of two, the indices that read it now say so, and accesses there
// can be wide:
//
//   if flip: left[0] = b * 256
//   else: left[0] = 1024 - b * 256
//   Y[left[0] + j] = ...              ->      Y[left[0] // 256 * 256 + j] = ...
//
// A local starts at zero, and wrapping keeps low bits. So each local is first taken to be aligned
// as far as matters, and then lowered to what its stores bear out, until none changes. That covers
// `offset[0] += 64` in a loop. LLVM removes the rounding again where it sees as much.
#include <algorithm>
#include <map>
#include <numeric>

#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

// The rows of a swizzled tile repeat after this many bytes, and so after no more elements.
constexpr int64_t kLargestAlignment = 256;

using Alignments = std::map<uint64_t, int64_t>;  // By storage id.

// The locals that only plain stores write.
Alignments candidates(const Stmt& kernel) {
  Alignments found;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Local &&
        (allocate->storage->type == kInt32 || allocate->storage->type == kInt64))
      found[allocate->storage->id] = kLargestAlignment;
  });
  if (found.empty()) return found;
  for_each_access(kernel, [&](const Access& access) {
    if (access.form != Access::Form::Element || access.lanes > 1 ||
        access.view.type != access.view.storage->type)
      found.erase(access.view.storage->id);
  });
  return found;
}

Expr rounded(const Expr& root, const Alignments& alignments) {
  return rewrite(root, [&](const Expr& expr) {
    const auto found =
        expr.as<Load>() ? alignments.find(expr.as<Load>()->view.storage->id) : alignments.end();
    return found == alignments.end() ? expr : expr / found->second * found->second;
  });
}

// Rounds the loads that an address can depend on: those in bindings and in indices into memory.
class IndexRounder : public Mutator {
 public:
  explicit IndexRounder(const Alignments& alignments) : alignments_(alignments) {}

  Expr mutate_expr(const Expr& expr) override {
    const auto* loaded = expr.as<Load>();
    if (!loaded) return Mutator::mutate_expr(expr);
    return {expr.type(), Load{loaded->view, indices_into(loaded->view, loaded->indices)}};
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    if (const auto* let = stmt.as<Let>(); let && let->var.type().is_integer())
      return stmt.with(Let{let->var, rounded(let->value, alignments_)});
    if (const auto* store = stmt.as<Store>())
      return stmt.with(
          Store{store->view, indices_into(store->view, store->indices), mutate_expr(store->value)});
    if (!stmt.as<Copy>()) return Mutator::mutate_stmt(stmt);
    Copy copy = *stmt.as<Copy>();
    for (Region* region : {&copy.source, &copy.destination})
      region->origin = indices_into(region->view, region->origin);
    return stmt.with(copy);
  }

 private:
  Exprs indices_into(const View& view, Exprs indices) const {
    if (view.space() == Space::Global || view.space() == Space::Shared)
      for (Expr& index : indices) index = rounded(index, alignments_);
    return indices;
  }

  const Alignments& alignments_;
};

// Says whether any alignment had to be lowered.
bool check_stores(const Stmt& kernel, Site& site, Alignments& alignments) {
  bool lowered = false;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    const auto found = store ? alignments.find(store->view.storage->id) : alignments.end();
    if (found == alignments.end()) return;
    const Congruence value = site.analyzer().congruence(rounded(store->value, alignments));
    const int64_t alignment = std::gcd(found->second, std::gcd(value.modulus, value.remainder));
    lowered |= alignment < found->second;
    found->second = alignment;
    if (alignment == 1) alignments.erase(found);
  });
  return lowered;
}

}  // namespace

void align_locals(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    for (Alignments alignments = candidates(kernel); !alignments.empty();) {
      Stmt result = IndexRounder(alignments).mutate_stmt(kernel);
      if (!check_stores(result, site, alignments)) return result;
    }
    return kernel;
  });
}

}  // namespace tirc::passes
