// Layouts that an author gives: T.Layout, T.Fragment and the makers of tilelang.layout.
#pragma once

#include "frontend/dialects/trace/session.h"
#include "ir/layout.h"

namespace tirc::tilelang {

// Where each element of a tile goes, as formulas of its indices.
struct IndexMap {
  ir::Exprs apply(const ir::Exprs& element) const;

  ir::Exprs shape;
  std::vector<ir::Var> vars;
  ir::Exprs indices;
  // Only of a fragment, which `replicas` threads hold for each value of `replica`.
  ir::Expr thread;
  ir::Var replica;
  int64_t replicas = 1;
};

// T.Layout and T.Fragment.
struct LayoutObject final : eval::Object, IndexMap {
  explicit LayoutObject(IndexMap map = {}) : IndexMap(std::move(map)) {}
  std::string type_name() const override { return thread ? "Fragment" : "Layout"; }
  eval::MaybeValue attribute(eval::Interpreter& in, const std::string& name) override;
  bool is_callable() const override { return !thread; }
  eval::MaybeValue call(eval::Interpreter& in, const eval::Arguments& arguments) override {
    return in.call_method(self(), "map_forward_index", {eval::Value::list(arguments.positional)});
  }
};

// The extents that the map's indices run over. Refuses a map whose indices have no clear range.
ir::Exprs mapped_shape(trace::Session& session, const IndexMap& map);
// Null unless the map has a mixed-radix form.
std::optional<ir::Layout> as_digits(trace::Session& session, const IndexMap& map, ir::Type type);

// Whether each aligned 16 bytes of a row stay together, in order and aligned.
bool keeps_pieces(trace::Session& session, const IndexMap& map, ir::Type type);
void require_distinct_places(trace::Session& session, const IndexMap& map);

void annotate_layout(trace::Session& session, const ir::View& view, const eval::Value& layout);
// What `loop_layout=` means for a loop of these extents; null leaves the choice to the compiler.
std::optional<ir::Layout> to_loop_layout(trace::Session& session, const eval::Value& layout,
                                         const ir::Exprs& extents);

}  // namespace tirc::tilelang
