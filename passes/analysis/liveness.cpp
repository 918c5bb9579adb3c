#include "passes/analysis/liveness.h"
#include "passes/analysis/allocations.h"

#include <ranges>

#include <algorithm>
#include <map>

namespace tirc::passes {
namespace {

void add_uses(const Stmt& stmt, RegisterUse& use) {
  const auto* gemm = stmt.as<Gemm>();
  IdSet writes;
  for_each_own_access(stmt, [&](const Access& access) {
    if (access.view.space() != Space::Fragment && access.view.space() != Space::Local) return;
    const uint64_t id = access.view.storage->id;
    const bool is_cleared = gemm && access.writes && is_int(gemm->clear, 1);
    if (access.reads && !is_cleared && !use.writes.contains(id)) use.reads.insert(id);
    if (access.writes) writes.insert(id);
  });
  if (const auto* allocate = stmt.as<Allocate>()) writes.insert(allocate->storage->id);
  use.writes.merge(writes);
  for_each_body(stmt, [&](const Stmt& body) { add_uses(body, use); });
}

int64_t find_peak(const Stmt& body, IdSet live, const std::map<uint64_t, int64_t>& sizes,
                  FunctionRef<bool(const Stmt&)> counts) {
  int64_t peak = 0;
  const Stmts stmts = statements(body);
  const auto count_live = [&] {
    int64_t bytes = 0;
    for (const uint64_t id : live) bytes += sizes.contains(id) ? sizes.at(id) : 0;
    peak = std::max(peak, bytes);
  };
  for (const auto& stmt : std::views::reverse(stmts)) {
    const bool is_counted = counts(stmt);
    if (is_counted) count_live();
    const RegisterUse use = register_use(stmt);
    IdSet live_inside = live;
    if (is_sequential_loop(stmt)) live_inside.insert(use.reads.begin(), use.reads.end());
    if (!stmt.as<Parallel>())
      for_each_body(stmt, [&](const Stmt& inner) {
        peak = std::max(peak, find_peak(inner, live_inside, sizes, counts));
      });
    live = use.live_before(std::move(live));
    if (is_counted) count_live();
  }
  return peak;
}

}  // namespace

IdSet RegisterUse::live_before(IdSet live_after) const {
  for (const uint64_t id : writes) live_after.erase(id);
  live_after.insert(reads.begin(), reads.end());
  return live_after;
}

RegisterUse register_use(const Stmt& stmt) {
  RegisterUse use;
  add_uses(stmt, use);
  return use;
}

int64_t peak_fragment_bytes(const Stmt& kernel) {
  return peak_fragment_bytes(kernel, [](const Stmt&) { return true; });
}

int64_t peak_fragment_bytes(const Stmt& kernel, FunctionRef<bool(const Stmt&)> counts) {
  std::map<uint64_t, int64_t> sizes;
  visit(kernel, [&](const Stmt& stmt) {
    const Storage storage = stmt.as<Allocate>() ? stmt.as<Allocate>()->storage : nullptr;
    if (storage && storage->space == Space::Fragment && as_ints(storage->shape))
      sizes[storage->id] = tile_bytes(storage);
  });
  return find_peak(kernel.as<Kernel>()->body, {}, sizes, counts);
}

int registers_of(const Allocate& allocate) {
  constexpr int64_t kRegisterBytes = 4, kLargestArrayInRegisters = 128;
  const StorageFields& storage = *allocate.storage;
  const auto registers = [&](int64_t elements) {
    return static_cast<int>((elements * storage.type.bytes() + kRegisterBytes - 1) /
                            kRegisterBytes);
  };
  if (storage.space == Space::Fragment)
    return allocate.layout ? registers(allocate.layout->slots()) : 0;
  const std::optional<Shape> shape = as_ints(storage.shape);
  const int count = storage.space == Space::Local && shape ? registers(element_count(*shape)) : 0;
  return count <= kLargestArrayInRegisters ? count : 0;
}

}  // namespace tirc::passes
