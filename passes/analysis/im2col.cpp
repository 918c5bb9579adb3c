#include "passes/analysis/im2col.h"

#include "passes/analysis/tma.h"

namespace tirc::passes {
namespace {

// What a map of four dimensions can hold.
constexpr int64_t kFarthestCorner = 127;
constexpr int64_t kLongestStep = 8;
constexpr int64_t kMostPixels = 1024;
constexpr int64_t kMostChannels = 256;
constexpr int kPieceBytes = 16;

// The store of a gather, with the loop's own names replaced by their values.
Stmt plain_store(const Parallel& loop) {
  Substitution values;
  const Stmts stmts = statements(loop.body);
  for (const Stmt& stmt : stmts)
    if (const auto* let = stmt.as<Let>()) values[let->var.id()] = substitute(let->value, values);
  return stmts.empty() ? Stmt() : substitute(stmts.back(), values);
}

class Im2colPlanner {
 public:
  Im2colPlanner(const Stmt& gather, Site& site)
      : gather_(gather),
        loop_(*gather.as<Parallel>()),
        store_(*plain_store(loop_).as<Store>()),
        mark_(*store_.value.as<Call>()->args[0].as<Call>()),
        source_(*store_.value.as<Call>()->args[1].as<Load>()),
        site_(site),
        side_(as_int(mark_.args[3]).value()),
        step_(as_int(mark_.args[4]).value()),
        dilation_(as_int(mark_.args[5]).value()),
        first_(-as_int(mark_.args[6]).value()),
        last_(-first_ - (side_ - 1) * dilation_) {}

  Im2colPlan run() {
    const View& tile = store_.view;
    const Shape shape = as_ints(loop_.extents).value();
    const Layout* layout = site_.layout(tile.storage);
    const int swizzle = swizzle_bytes(layout, tile.type);
    if (layout && !swizzle && *layout != row_major_layout(shape))
      return {fmt::format("'{}' has a layout of its own", tile.name())};
    const int64_t width = swizzle ? swizzle / tile.type.bytes() : shape[1];
    if (shape[0] > kMostPixels || width > kMostChannels ||
        width * tile.type.bytes() % kPieceBytes != 0)
      return {"its shape does not divide into a few boxes"};
    if (side_ < 1 || dilation_ < 1 || step_ < 1 || step_ > kLongestStep ||
        std::max(std::abs(first_), std::abs(last_)) > kFarthestCorner)
      return {fmt::format("TMA takes strides up to {}, and padding and windows up to {}",
                          kLongestStep, kFarthestCorner)};

    Im2colPlan plan;
    plan.map = gather_.with(MakeTensorMap{Var(source_.view.name() + "_map", kTensorMap),
                                          source_.view,
                                          {shape[0], 1, 1, width},
                                          swizzle,
                                          {first_, last_, step_}});
    for (int64_t column = 0; column < shape[1] && plan.obstacle.empty(); column += width)
      plan.obstacle = add_box(column, width, plan);
    return plan;
  }

 private:
  std::string add_box(int64_t column, int64_t width, Im2colPlan& plan) {
    Analyzer& analyzer = site_.analyzer();
    const Analyzer::Scope scope(analyzer);
    const Var &row = loop_.vars[0], lane("lane", kInt32);
    analyzer.bind_range(row, loop_.extents[0]);
    analyzer.bind_range(lane, int32(width));
    const auto in_box = [&](const Expr& expr) {
      return analyzer.simplify(substitute(expr, {{loop_.vars[1].id(), lane + column}}));
    };
    const Expr pixel = in_box(mark_.args[1] - row), tap = in_box(mark_.args[2]),
               channel = in_box(source_.indices[3] - (loop_.vars[1] - column));
    for (const Expr& each : {pixel, tap, channel})
      if (uses(each, row) || uses(each, lane))
        return fmt::format("the channels must be a multiple of {}", width);
    if (!analyzer.can_prove(le(0, tap))) return "its step along the window may be negative";

    const Exprs& extents = source_.view.shape;
    const auto windows = [&](int dim) { return (extents[dim] + (last_ - first_ - 1)) / step_ + 1; };
    if (!analyzer.can_prove(lt(0, windows(1))) || !analyzer.can_prove(lt(0, windows(2))))
      return "the image may be smaller than a window";
    const Expr image =
        substitute(in_box(source_.indices[0]), {{row.id(), int32(0)}, {lane.id(), int32(0)}});
    const Exprs start = analyzer.simplify({image, pixel / windows(2) % windows(1) * step_ + first_,
                                           pixel % windows(2) * step_ + first_, channel});
    Im2colPlan::Box box = {address(store_.view, {int32(0), int32(column)}), tma_coordinates(start)};
    for (const Expr& along : {tap % side_, tap / side_ % side_})
      box.coordinates.push_back(cast(Type{Scalar::UInt16}, analyzer.simplify(along * dilation_)));
    plan.boxes.push_back(box);
    return tensor_map_obstacle(source_.view, start, false, site_);
  }

  const Stmt& gather_;
  const Parallel& loop_;
  const Store store_;
  const Call& mark_;
  const Load& source_;
  Site& site_;
  const int64_t side_, step_, dilation_;
  const int64_t first_, last_;  // See MakeTensorMap.
};

}  // namespace

Stmt Im2colPlan::issue(Op load, const Expr& barrier, const Expr& version) const {
  Stmts stmts = {map};
  for (const Box& box : boxes) {
    Address start = *box.destination.as<Address>();
    start.view.version = version;
    Exprs args = {address(start.view, start.indices), map.as<MakeTensorMap>()->var, barrier};
    args.insert(args.end(), box.coordinates.begin(), box.coordinates.end());
    stmts.push_back(perform(map.location(), load, args));
  }
  return seq(stmts);
}

bool gathers_windows(const Stmt& stmt) {
  const auto* loop = stmt.as<Parallel>();
  if (!loop || loop->vars.size() != 2 || !calls(stmt, Op::InWindow)) return false;
  const Stmt last = plain_store(*loop);
  const Call* choice =
      last.as<Store>() ? as_call(last.as<Store>()->value, Op::IfThenElse) : nullptr;
  return choice && as_call(choice->args[0], Op::InWindow) && choice->args[1].as<Load>() &&
         choice->args[1].as<Load>()->indices.size() == 4 && has_zero_bits(choice->args[2]);
}

Im2colPlan plan_im2col(const Stmt& gather, Site& site) { return Im2colPlanner(gather, site).run(); }

Stmt without_window_marks(const Stmt& stmt) {
  if (!calls(stmt, Op::InWindow)) return stmt;
  return rewrite_exprs(stmt, [](const Expr& expr) {
    const Call* mark = as_call(expr, Op::InWindow);
    return mark ? mark->args[0] : expr;
  });
}

}  // namespace tirc::passes
