// Writes each GEMM out as instructions on the registers that its layouts name. With 64 of depth:
//
//   gemm(a, b, c)              ->      4 times: ldmatrix of a and b, and mma.sync for each 16 x 8
//   gemm(a, b, c, op=wgmma)    ->      fence; 4 times wgmma(descriptors of a and b); commit
#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// A place in an operand: a row of A or a column of B, and a depth.
struct Offset {
  int64_t outer = 0;
  int64_t k = 0;
};

class GemmLowerer {
 public:
  GemmLowerer(const Stmt& stmt, Site& site, const Target& target)
      : gemm_(*stmt.as<Gemm>()),
        location_(stmt.location()),
        site_(site),
        target_(target),
        a_(operand_a(gemm_)),
        b_(operand_b(gemm_)),
        accumulator_(*site.layout(gemm_.c.view.storage)),
        grid_(find_warp_grid(accumulator_).value()),
        step_(kStepBytes / a_.type().bytes()) {}

  Stmt as_mma() {
    clear_accumulator();
    const Exprs corner = corner_of(kWarpSize);
    for (int64_t k = 0; k < a_.depth(); k += step_) {
      std::vector<Exprs> a_registers;
      for (int64_t row = 0; row < rows(); row += band())
        a_registers.push_back(load_a(corner[0], {row, k}));
      for (int64_t column = 0; column < width(); column += 16) {
        const int tiles = column + 16 <= width() ? 2 : 1;
        const std::vector<Exprs> b = load_b(corner[1], {column, k}, tiles);
        for (int tile = 0; tile < tiles; ++tile)
          for (int64_t row = 0; row < rows(); row += band())
            multiply(a_registers[row / band()], b[tile], {row, k}, column + 8 * tile);
      }
    }
    return seq(stmts_);
  }

  Stmt as_wgmma() {
    const Exprs corner = corner_of(kWarpgroupSize);
    const int64_t columns = wgmma_columns(gemm_, grid_, site_), steps = a_.depth() / step_;
    Exprs fenced = {address(gemm_.c.view, gemm_.c.origin)};
    View packed;
    if (a_.view().space() == Space::Fragment) {
      packed = pack_a(steps);
      fenced.push_back(address(packed, {int32(0)}));
    }
    const View metadata = gemm_.metadata.empty() ? View() : pack_metadata(steps);
    if (metadata.storage) fenced.push_back(address(metadata, {int32(0)}));
    const Var accumulate = bind("accumulate", logical_not(gemm_.clear));
    const Var a_start =
        packed.storage ? Var() : bind("a_descriptor", descriptor(a_, corner[0], {}));
    const Var b_start = bind("b_descriptor", descriptor(b_, corner[1], {}));
    stmts_.push_back(perform(location_, Op::WgmmaFence, fenced));
    for (int64_t k = 0; k < a_.depth(); k += step_) {
      for (int64_t row = 0; row < rows(); row += band()) {
        const int64_t tile = row / band() * steps + k / step_;
        const Expr a = packed.storage ? load(packed, {int32(4 * tile)}, 4)
                                      : advance(a_, a_start, corner[0], {row, k});
        for (int64_t column = 0; column < width(); column += columns) {
          Exprs operands = {
              address(gemm_.c.view, {int32(row), int32(column)}),
              type_literal(a_.type()),
              type_literal(b_.type()),
              int32(columns),
              a,
              advance(b_, b_start, corner[1], {column, k * b_.step_bytes / kStepBytes}),
              k == 0 ? Expr(accumulate) : boolean(true),
              int32(!packed.storage && !a_.k_major),
              int32(!b_.k_major)};
          if (metadata.storage) operands.push_back(load(metadata, {int32(tile)}));
          stmts_.push_back(perform(location_, Op::Wgmma, operands));
        }
      }
    }
    stmts_.push_back(perform(location_, Op::WgmmaCommit));
    return seq(stmts_);
  }

 private:
  void clear_accumulator() {
    if (is_int(gemm_.clear, 0)) return;
    // ptxas crashes where a branch clears what wgmma has summed.
    const bool selects = target_.has(Feature::Wgmma) && calls(site_.kernel(), Op::TileWgmma);
    const Expr clears = selects ? Expr(bind("clears", gemm_.clear)) : boolean(true);
    const View& view = gemm_.c.view;
    Stmts zeros;
    for (int64_t slot = 0; slot < accumulator_.slots(); ++slot) {
      const Exprs at = slot_indices(accumulator_, slot);
      zeros.emplace_back(Store{view, at, select(clears, constant(view.type, 0), load(view, at))},
                         location_);
    }
    stmts_.push_back(when(selects ? boolean(true) : gemm_.clear, seq(zeros)));
  }

  int64_t rows() const { return accumulator_.shape[0]; }
  int64_t band() const { return 16 * grid_.rows; }  // Between one warp's tiles.
  int64_t width() const { return accumulator_.shape[1] / grid_.columns; }  // Of one warp's block.

  // The first element of the accumulator that this thread's warp or warpgroup holds.
  Exprs corner_of(int group) const {
    return site_.analyzer().simplify(
        accumulator_.coordinates(site_.thread_index() / group * group, int32(0)));
  }

  Var bind(const char* name, const Expr& value) {
    Var var(name, value.type());
    stmts_.emplace_back(Let{var, value}, location_);
    return var;
  }

  Exprs load_a(const Expr& corner, Offset at) {
    return load_registers(a_, corner, at, {8, 0}, {0, step_ / 2}, 4);
  }

  // The registers of each of `tiles` tiles of 8 columns. `at.k` counts along A, so where A is
  // sparse B is twice as deep.
  std::vector<Exprs> load_b(const Expr& corner, Offset at, int tiles) {
    const int steps = b_.step_bytes / kStepBytes;
    std::vector<Exprs> registers(tiles);
    for (int step = 0; step < steps; ++step) {
      const Exprs loaded = load_registers(b_, corner, {at.outer, at.k * steps + step * step_},
                                          {0, step_ / 2}, {8, 0}, 2 * tiles);
      for (int index = 0; index < 2 * tiles; ++index) registers[index / 2].push_back(loaded[index]);
    }
    return registers;
  }

  // See metadata_layout.
  Expr load_metadata(Offset at) const {
    const bool is_narrow = a_.type().bits() == 8;
    const int64_t word = at.k / step_ * (is_narrow ? 4 : 2);
    const View& words = gemm_.metadata[0].view;
    const Shape second = is_narrow ? Shape{at.outer, word + 1} : Shape{at.outer + 8, word};
    return reinterpret(kUInt32, make_vector({load(words, index_constants({at.outer, word})),
                                             load(words, index_constants(second))}));
  }

  // A register is this thread's 4 bytes of a tile of 8 rows by 16 bytes. Registers 1 and 2 lie
  // `second` and `third` from register 0, and register 3 lies both.
  Exprs load_registers(const MatrixOperand& operand, const Expr& corner, Offset at, Offset second,
                       Offset third, int count) {
    const auto tile = [&](const Expr& index) {
      return std::pair(at.outer + index % 2 * second.outer + index / 2 * third.outer,
                       at.k + index % 2 * second.k + index / 2 * third.k);
    };
    const Expr lane = site_.thread_index() % kWarpSize;
    const bool shared = operand.view().space() == Space::Shared;
    Exprs registers;
    if (shared && (operand.k_major || operand.type().bits() == 16)) {
      const auto [outer, k] = tile(lane / 8 % count);
      const Exprs row = operand.k_major ? operand.element(corner + outer + lane % 8, k)
                                        : operand.element(corner + outer, k + lane % 8);
      if (is_int(strides_of(operand.view(), kInt32).back(), 1) &&
          access_width(operand.view(), row, kWidestAccessBytes, site_) * operand.type().bytes() ==
              kWidestAccessBytes) {
        const Var loaded =
            bind("matrices", call(kUInt32.with_lanes(count), Op::LoadMatrix,
                                  {address(operand.view(), row), int32(!operand.k_major)}));
        for (int index = 0; index < count; ++index)
          registers.push_back(extract_lane(loaded, index));
        return registers;
      }
    }
    const int per_register = 4 / operand.type().bytes();
    for (int index = 0; index < count; ++index) {
      auto [outer, k] = tile(int32(index));
      if (shared) outer = corner + outer + lane / 4, k = k + lane % 4 * per_register;
      Exprs elements;
      for (int each = 0; each < per_register; ++each)
        elements.push_back(load(operand.view(), operand.element(outer, k + each)));
      registers.push_back(bind("operand", reinterpret(kUInt32, make_vector(elements))));
    }
    return registers;
  }

  void multiply(const Exprs& a, const Exprs& b, Offset at, int64_t column) {
    const int64_t first = accumulator_.slot_of(Shape{at.outer, column});
    Exprs old;
    for (int each = 0; each < 4; ++each)
      old.push_back(load(gemm_.c.view, slot_indices(accumulator_, first + each)));
    const auto mma = [&](const Expr& left, const Expr& right, const Expr& sum) {
      Exprs operands = {type_literal(a_.type()), type_literal(b_.type()), left, right, sum};
      if (gemm_.metadata.empty()) return call(Op::Mma, operands);
      operands.push_back(load_metadata(at));
      return call(Op::SparseMma, operands);
    };
    // Before sm_80 an instruction is half as deep.
    const Var sum = bind("sum", target_.has(Feature::AsyncCopy)
                                    ? mma(make_vector(a), make_vector(b), make_vector(old))
                                    : mma(make_vector({a[2], a[3]}), b[1],
                                          mma(make_vector({a[0], a[1]}), b[0], make_vector(old))));
    for (int each = 0; each < 4; ++each)
      stmts_.emplace_back(
          Store{gemm_.c.view, slot_indices(accumulator_, first + each), extract_lane(sum, each)},
          location_);
  }

  // A's registers must be complete before the fence.
  View pack_a(int64_t steps) {
    View packed = allocate_temporary(stmts_, a_.view().name() + "_packed", Space::Local, kUInt32,
                                     {rows() / band() * steps * 4}, location_);
    int index = 0;
    for (int64_t row = 0; row < rows(); row += band())
      for (int64_t k = 0; k < a_.depth(); k += step_)
        for (const Expr& value : load_a(int32(0), {row, k}))
          stmts_.emplace_back(Store{packed, {int32(index++)}, value}, location_);
    return packed;
  }

  // Likewise.
  View pack_metadata(int64_t steps) {
    View packed = allocate_temporary(stmts_, "metadata", Space::Local, kUInt32,
                                     {rows() / band() * steps}, location_);
    int index = 0;
    for (int64_t row = 0; row < rows(); row += band())
      for (int64_t k = 0; k < a_.depth(); k += step_)
        stmts_.emplace_back(Store{packed, {int32(index++)}, load_metadata({row, k})}, location_);
    return packed;
  }

  Expr descriptor(const MatrixOperand& operand, const Expr& corner, Offset at) const {
    return matrix_descriptor(Op::MatrixDescriptor, operand,
                             operand.element(corner + at.outer, int32(at.k)), site_);
  }

  // Descriptors count addresses in units of 16 bytes, so a constant distance is one addition.
  Expr advance(const MatrixOperand& operand, const Var& start, const Expr& corner,
               Offset at) const {
    Layout layout = *site_.layout(operand.view().storage);
    layout.swizzle = {};
    const std::optional<int64_t> distance = as_int(
        site_.analyzer().simplify(layout.slot_of(operand.element(corner + at.outer, int32(at.k))) -
                                  layout.slot_of(operand.element(corner, int32(0)))));
    if (!distance) return descriptor(operand, corner, at);
    // Nothing carries into the upper half. Left constant, that needs no register.
    const Expr low =
        cast(kUInt32, start) + constant(kUInt32, *distance * operand.type().bytes() / 16);
    const Expr upper_half = constant(kUInt64, -(int64_t{1} << 32));
    return call(Op::BitOr, {call(Op::BitAnd, {start, upper_half}), cast(kUInt64, low)});
  }

  const Gemm& gemm_;
  const Location& location_;
  Site& site_;
  const Target& target_;
  const MatrixOperand a_, b_;
  const Layout accumulator_;
  const WarpGrid grid_;
  const int64_t step_;  // Along k, of one instruction.
  Stmts stmts_;
};

}  // namespace

void lower_gemms(Module& module, const PassContext& context) {
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) -> Stmt {
    if (!stmt.as<Gemm>()) return {};
    GemmLowerer lowerer(stmt, site, context.target);
    return stmt.as<Gemm>()->op == Op::TileWgmma ? lowerer.as_wgmma() : lowerer.as_mma();
  });
}

}  // namespace tirc::passes
