// Only tcgen05.ld and tcgen05.st reach tensor memory, and they take registers. So a copy becomes
// those, and a parallel loop between the registers and the other side.
//
//   copy(c, C)      ->      held[0:32] = tmem_load(this thread's row of c); held[32:64] = ...
//                           for i, j in parallel: C[i, j] = held[j]      # thread i has row i
#include <algorithm>
#include <bit>

#include "passes/analysis/addressing.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/tensor_memory.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr uint64_t kMostRegisters = 32;  // In one instruction.
constexpr int kLaneShift = 16;

// A thread can reach only its own lane, so each warpgroup takes a share of every row. The elements
// pass through an array in each thread.
class TensorCopy {
 public:
  TensorCopy(const Stmt& stmt, Site& site)
      : copy_(*stmt.as<Copy>()),
        location_(stmt.location()),
        site_(site),
        loads_(copy_.source.view.space() == Space::Tensor),
        tile_(loads_ ? copy_.source : copy_.destination),
        type_(tile_.view.type),
        packed_(kTensorColumnBytes / type_.bytes()),
        groups_(site.thread_count() / kWarpgroupSize) {
    check_tensor_region(tile_, location_, site.analyzer());
    shape_ = matrix_shape(tile_);
    const Space other = (loads_ ? copy_.destination : copy_.source).view.space();
    if (other == Space::Tensor || other == Space::Local)
      throw CompileError(
          location_, "tensor memory is copied to and from a fragment, or shared or global memory");
    if (site.first_thread() % kWarpgroupSize != 0 || site.thread_count() % kWarpgroupSize != 0 ||
        shape_[1] % (groups_ * packed_) != 0 || shape_[1] == 1)
      throw CompileError(
          location_, "a copy of tensor memory needs whole warpgroups, which divide its columns");
    share_ = shape_[1] / groups_;
    held_ = allocate_temporary(stmts_, tile_.view.name() + "_held", Space::Local, type_,
                               {shape_[0] / kTensorLanes * share_}, location_);
  }

  Stmt expand() {
    if (!loads_) stmts_.push_back(move_elements());
    stmts_.push_back(perform(location_, Op::Tcgen05FenceAfter));
    for (int64_t row = 0; row < shape_[0]; row += kTensorLanes) {
      for (int64_t done = 0; done < share_;) {
        const int count =
            std::bit_floor(std::min<uint64_t>((share_ - done) / packed_, kMostRegisters));
        transfer(row, done, count);
        done += count * packed_;
      }
    }
    // Another thread may issue the next GEMM or copy.
    stmts_.push_back(perform(location_, Op::Tcgen05FenceBefore));
    stmts_.push_back(perform(location_, Op::SyncThreads));
    if (loads_) stmts_.push_back(move_elements());
    return seq(stmts_);
  }

 private:
  Stmt move_elements() const {
    Parallel loop = *copy_as_loop(copy_, location_, site_).as<Parallel>();
    loop.layout = complete_layout(shape_, {{kTensorLanes, 0, 1}, {groups_, 1, share_}});
    const Exprs slot = {loop.vars[0] / kTensorLanes * share_ + loop.vars[1] % share_};
    loop.body = rewrite_exprs(loop.body, [&](const Expr& expr) {
      const auto* loaded = expr.as<Load>();
      return loaded && loaded->view.space() == Space::Tensor ? load(held_, slot) : expr;
    });
    loop.body = rewrite(loop.body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      return store && !loads_ ? stmt.with(Store{held_, slot, store->value}) : stmt;
    });
    return {loop, location_};
  }

  void transfer(int64_t row, int64_t column, int count) {
    const Expr thread = site_.thread_index();
    const Exprs element =
        MatrixOperand{tile_, true}.element(int32(row), thread / kWarpgroupSize * share_ + column);
    const Expr first_lane = thread % kWarpgroupSize / kWarpSize * kWarpSize;
    const Expr where = tensor_address(tile_.view, element, site_) + first_lane * (1 << kLaneShift);
    const auto slot = [&](int index) {
      return Exprs{int32(row / kTensorLanes * share_ + column + index * packed_)};
    };
    if (!loads_) {
      Exprs registers;
      for (int index = 0; index < count; ++index)
        registers.push_back(reinterpret(kUInt32, load(held_, slot(index), packed_)));
      stmts_.push_back(perform(location_, Op::TmemStore, {where, make_vector(registers)}));
      return;
    }
    const Var registers("columns", kUInt32.with_lanes(count));
    stmts_.emplace_back(Let{registers, call(registers.type(), Op::TmemLoad, {where})}, location_);
    for (int index = 0; index < count; ++index)
      stmts_.emplace_back(
          Store{held_, slot(index),
                reinterpret(type_.with_lanes(packed_), extract_lane(registers, index))},
          location_);
  }

  const Copy& copy_;
  const Location& location_;
  Site& site_;
  const bool loads_;
  const Region& tile_;
  const Type type_;
  const int packed_;  // Elements in a column.
  const int groups_;
  Shape shape_;
  int64_t share_ = 0;  // Of a row, in elements.
  View held_;
  Stmts stmts_;
};

// A stack is copied matrix by matrix.
Stmt expand_matrices(const Stmt& stmt, Site& site) {
  const Copy& stack = *stmt.as<Copy>();
  const std::vector<int> from = spanned_dims(stack.source), to = spanned_dims(stack.destination);
  const std::optional<int64_t> count =
      from.size() > 2 ? as_int(stack.source.extents[from[0]]) : std::nullopt;
  if (!count) return TensorCopy(stmt, site).expand();
  Stmts copies;
  for (int64_t index = 0; index < *count; ++index) {
    Copy copy = stack;
    for (const auto& [region, dim] :
         {std::pair(&copy.source, from[0]), {&copy.destination, to[0]}}) {
      region->origin[dim] = region->origin[dim] + index;
      region->extents[dim] = int32(1);
    }
    copies.push_back(expand_matrices(stmt.with(copy), site));
  }
  return seq(copies);
}

}  // namespace

void expand_tensor_copies(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) -> Stmt {
    const auto* copy = stmt.as<Copy>();
    if (!copy || (copy->source.view.space() != Space::Tensor &&
                  copy->destination.view.space() != Space::Tensor))
      return {};
    return expand_matrices(stmt, site);
  });
}

}  // namespace tirc::passes
