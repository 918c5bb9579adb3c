// A GPU starts blocks at a limited rate, and holds only 32 on a multiprocessor. Blocks that are
// over sooner than that, and need no barrier beyond a warp, are launched several to one:
//
//   with kernel(grid=[1000], threads=[32]):         with kernel(grid=[125], threads=[256]):
//       Y[b * 32 + t] = S[31 - t]           ->          part = thread // 32
//                                                       b, t = block * 8 + part, thread % 32
//                                                       Y[b * 32 + t] = S[part * 32 + 31 - t]
//
// Each part has its own copy of all the block's shared memory.
#include <algorithm>
#include <bit>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMergedThreads = 256;
constexpr int64_t kTinyBytes = 4096;  // That a block moves, and that it has of shared memory.
// For each multiprocessor, so that the last wave does not matter.
constexpr int64_t kFewestMergedBlocks = 8;

bool stays_within_warp(Op op) {
  constexpr Op kOps[] = {Op::ShuffleIndex, Op::ShuffleXor, Op::ShuffleUp,   Op::ShuffleDown,
                         Op::SyncWarp,     Op::Ballot,     Op::MatchAny,    Op::ActiveMask,
                         Op::Assume,       Op::AtomicAdd,  Op::ThreadReturn};
  return !info(op).traits.has_effect || std::ranges::count(kOps, op) > 0;
}

bool is_tiny(const Stmt& stmt) {
  const Kernel& kernel = *stmt.as<Kernel>();
  if (has_sequential_loop(kernel.body) ||
      calls(stmt, [](const OpInfo& row) { return !stays_within_warp(row.op); }))
    return false;
  // The arms of a branch count as one, as do a vector and its scalar twin.
  const auto bytes_of = [](const auto& self, const Stmt& each) -> int64_t {
    int64_t own = 0, inner = 0;
    for_each_own_access(each, [&](const Access& access) {
      if (access.view.space() == Space::Global) own += access.view.type.bytes() * access.lanes;
    });
    for_each_body(each, [&](const Stmt& body) {
      inner = each.as<If>() ? std::max(inner, self(self, body)) : inner + self(self, body);
    });
    return own + inner;
  };
  return bytes_of(bytes_of, stmt) * kernel.threads[0] <= kTinyBytes;
}

// Rounded up so that each copy is aligned as the first is. Null if it is not constant.
std::optional<int64_t> shared_bytes(const Stmt& kernel) {
  int64_t end = 0, alignment = kWidestAccessBytes;
  bool is_known = true;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage->space != Space::Shared) return;
    const auto place = as_ints({allocate->byte_offset, allocate->storage->shape[0]});
    is_known &= place.has_value();
    if (place) end = std::max(end, (*place)[0] + (*place)[1] * allocate->storage->type.bytes());
    alignment = std::max<int64_t>(alignment, allocate->alignment);
  });
  return is_known ? std::optional((end + alignment - 1) / alignment * alignment) : std::nullopt;
}

// Grows each shared storage to reach its last copy, and sends each access to this part's.
class SharedRepeater : public Mutator {
 public:
  SharedRepeater(Expr part, int64_t parts, int64_t bytes)
      : part_(std::move(part)), parts_(parts), bytes_(bytes) {}

  Stmt mutate_stmt(const Stmt& original) override {
    Stmt stmt = Mutator::mutate_stmt(original);
    if (const auto* store = original.as<Store>() ? stmt.as<Store>() : nullptr) {
      const Address place = moved(store->view, store->indices);
      return stmt.with(Store{place.view, place.indices, store->value});
    }
    if (!original.as<Allocate>() || stmt.as<Allocate>()->storage->space != Space::Shared)
      return stmt;
    Allocate allocate = *stmt.as<Allocate>();
    const StorageFields& old = *allocate.storage;
    grown_[old.id] =
        make_storage(old.name, old.space, old.type,
                     {old.shape[0] + (parts_ - 1) * bytes_ / old.type.bytes()}, old.location);
    allocate.storage = grown_[old.id];
    return stmt.with(allocate);
  }

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    if (const auto* named = expr.as<Address>())
      return {kPointer, moved(named->view, named->indices)};
    const auto* loaded = expr.as<Load>();
    if (!loaded) return expr;
    const Address place = moved(loaded->view, loaded->indices);
    return {expr.type(), Load{place.view, place.indices}};
  }

 private:
  Address moved(const View& view, const Exprs& indices) const {
    if (view.space() != Space::Shared) return {view, indices};
    const int64_t step = bytes_ / view.type.bytes();
    return {{grown_.at(view.storage->id), view.type, {view.shape[0] + (parts_ - 1) * step}},
            {part_ * step + indices[0]}};
  }

  const Expr part_;
  const int64_t parts_, bytes_;
  std::unordered_map<uint64_t, Storage> grown_;
};

Stmt merge(const Stmt& stmt, size_t axis, int64_t parts, int64_t bytes) {
  const Kernel& old = *stmt.as<Kernel>();
  const Var block("merged_block", kInt32), thread("merged_thread", kInt32), part("part", kInt32);
  Kernel kernel = old;
  kernel.block_vars[axis] = block;
  kernel.thread_vars[0] = thread;
  kernel.threads[0] *= parts;
  kernel.options.min_blocks_per_sm = 0;
  // Rounds up with no sum that could overflow.
  kernel.grid[axis] = (old.grid[axis] - 1) / parts + 1;
  const bool divides = as_int(old.grid[axis]).value_or(1) % parts == 0;
  kernel.body = seq({stmt.with(Let{part, thread / old.threads[0]}),
                     stmt.with(Let{old.thread_vars[0], thread % old.threads[0]}),
                     stmt.with(Let{old.block_vars[axis], block * parts + part}),
                     when(divides ? boolean(true) : lt(old.block_vars[axis], old.grid[axis]),
                          SharedRepeater(part, parts, bytes).mutate_stmt(old.body))});
  return stmt.with(kernel);
}

}  // namespace

void merge_blocks(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    const Kernel& kernel = *stmt.as<Kernel>();
    const KernelOptions& options = kernel.options;
    int64_t parts = kMergedThreads / kernel.threads[0];
    if (const std::optional<Shape> grid = as_ints(kernel.grid))
      parts = std::min(
          parts, element_count(*grid) / (kFewestMergedBlocks * context.target.limits.num_sms));
    parts = static_cast<int64_t>(std::bit_floor<uint64_t>(parts));
    if (parts < 2 || kernel.threads[0] % kWarpSize != 0 || options.fixed_launch ||
        options.cooperative || options.persistent || options.cluster > 1 ||
        options.min_blocks_per_sm > 1 || !is_tiny(stmt))
      return stmt;
    const std::optional<int64_t> bytes = shared_bytes(stmt);
    if (!bytes || *bytes > kTinyBytes) return stmt;
    // Along the first axis where few parts would be idle. The call must still refuse a grid that is
    // too large, so a dynamic one is merged only along x, where no int32 is.
    for (size_t axis = 0; axis < kernel.grid.size(); ++axis) {
      const Expr& extent = kernel.grid[axis];
      const std::optional<int64_t> count = as_int(extent);
      if (count ? *count % parts == 0 || *count >= 8 * parts
                : axis == 0 && is_pure(extent) && site.analyzer().bounds(extent).max <= INT32_MAX)
        return merge(stmt, axis, parts, *bytes);
    }
    return stmt;
  });
}

}  // namespace tirc::passes
