// T.block, and what is said inside one.
#include <algorithm>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::Stmt;

OpenBlock& current_block(Session& session, std::string_view what) {
  Script& script = Script::of(session, what);
  if (script.blocks.empty()) session.refuse("{} must stand inside a block", what);
  return *script.blocks.back();
}

// Without T.writes, the buffers count in the order that the body first stores to them.
void record_alignments(Script& script, OpenBlock& block, const Stmt& body,
                       const Location& location) {
  if (block.written.empty())
    ir::visit(body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<ir::Store>();
      if (store && !std::count(block.written.begin(), block.written.end(), store->view.storage))
        block.written.push_back(store->view.storage);
    });
  for (const ir::Shape& wanted : block.alignments) {
    if (wanted[0] < 0 || wanted[0] >= block.written.size())
      throw CompileError(
          location, fmt::format("buffer_dim_align names the buffer {}, but the block writes {}",
                                wanted[0], block.written.size()));
    script.stride_alignments[block.written[wanted[0]]->id].emplace_back(wanted.begin() + 1,
                                                                        wanted.end());
  }
}

Value open_block(Session& session, const std::string& name) {
  Script& script = Script::of(session, "T.block");
  const auto block = std::make_shared<OpenBlock>(OpenBlock{{.name = name}, ir::boolean(true)});
  script.blocks.push_back(block);
  script.enclose_rest([&script, block, location = session.location()](const Stmt& body) {
    script.blocks.pop_back();
    record_alignments(script, *block, body, location);
    block->node.body = body;
    const Stmt stmt(block->node, location);
    return ir::when(block->predicate, stmt);
  });
  return {};
}

// `start` is the first value of its domain.
Value add_axis(Session& session, char kind, const Value& binding, const Expr& start) {
  ir::Block& block = current_block(session, "an axis").node;
  const Expr value = to_index(session, binding, "the value of an axis");
  Script& script = Script::of(session);
  script.require_live(value);
  (kind == 'S'   ? block.spatial
   : kind == 'R' ? block.reduced
                 : block.ordered)
      .push_back(kind == 'R' ? value - start : value);
  return script.introduce(value);
}

Value remap(Session& session, const Bound& args) {
  const std::string& kinds = session.to_str(args["kinds"], "`kinds`");
  Values axes = session.to_values(args["bindings"]);
  if (kinds.size() != axes.size() || kinds.find_first_not_of("SR") != std::string::npos)
    session.refuse("T.axis.remap needs an S or an R for each of its {} variables", axes.size());
  for (size_t index = 0; index < axes.size(); ++index) {
    Expr start = ir::int32(0);
    for (const auto& [variable, first] : Script::of(session).loop_starts)
      if (variable.same_as(to_expr(session, axes[index]))) start = first;
    axes[index] = add_axis(session, kinds[index], axes[index], start);
  }
  return axes.size() == 1 ? axes[0] : Value::list(axes);
}

Value make_axes() {
  Vocabulary words;
  for (const auto& [name, kind] : {std::pair("spatial", 'S'),
                                   {"S", 'S'},
                                   {"reduce", 'R'},
                                   {"R", 'R'},
                                   {"scan", 'O'},
                                   {"opaque", 'O'}})
    words.def(fmt::format("T.axis.{}(dom, binding, dtype=None)", name),
              [kind = kind](Session& session, const Bound& args) {
                const Values domain = items_of(args["dom"]);
                const Value start = domain.size() == 2 ? domain[0] : Value(0);
                // An axis is as wide as its domain.
                const bool is_wide =
                    (!domain.empty() &&
                     to_index(session, domain.back(), "the domain").type() == ir::kInt64) ||
                    (!args["dtype"].is_none() && to_type(session, args["dtype"]) == ir::kInt64);
                const Expr value = to_index(session, args["binding"], "the value of an axis");
                return add_axis(session, kind,
                                wrap(session, is_wide ? ir::cast(ir::kInt64, value) : value),
                                to_index(session, start, "the domain"));
              });
  words.def("T.axis.remap(kinds, bindings, dtype=None)", remap);
  auto axes = eval::make<eval::Module>("T.axis");
  words.install(*axes);
  return axes;
}

Value open_init(Session& session) {
  current_block(session, "T.init");
  Script::of(session).enclose_rest([location = session.location()](const Stmt& body) {
    return Stmt(ir::If{ir::call(ir::Op::ReductionStart), body}, location);
  });
  return {};
}

Value note_writes(Session& session, const Bound& args) {
  Script& script = Script::of(session, "T.writes");
  if (script.blocks.empty()) return {};
  for (const Value& group : args.rest())
    for (const Value& place : items_of(group)) {
      const auto* slice = place.as<BufferSlice>();
      const Expr element = first_element(place);
      if (!slice && !element) session.wrong_type(place, "what a block writes", "a region");
      script.blocks.back()->written.push_back(slice ? slice->buffer->view.storage
                                                    : element.as<ir::Load>()->view.storage);
    }
  return {};
}

Value note_attributes(Session& session, const Bound& args) {
  const auto* attributes = args["attrs"].as<eval::Dict>();
  if (!attributes) session.wrong_type(args["attrs"], "a block's attributes", "a dict");
  check_hints(session, args["attrs"]);
  const MaybeValue alignments = attributes->find(session, "buffer_dim_align");
  for (const Value& written : alignments ? session.to_values(*alignments) : Values()) {
    const std::optional<ir::Shape> wanted = ir::as_ints(to_shape(session, written));
    if (!wanted || wanted->size() != 4 || (*wanted)[2] < 1)
      session.refuse("each item of buffer_dim_align is [buffer, dimension, factor, offset]");
    current_block(session, "buffer_dim_align").alignments.push_back(*wanted);
  }
  return {};
}

}  // namespace

void define_blocks(Vocabulary& words) {
  words.def("T.block(name='', no_realize=False)", [](Session& session, const Bound& args) {
    return enclosure(session, [name = session.to_str(args["name"], "the name")](Session& inside) {
      return open_block(inside, name);
    });
  });
  words.alias("sblock", "block");
  words.set("axis", make_axes());
  words.def("T.init()",
            [](Session& session, const Bound&) { return enclosure(session, open_init); });
  words.def("T.where(predicate)", [](Session& session, const Bound& args) {
    OpenBlock& block = current_block(session, "T.where");
    block.predicate = ir::logical_and(block.predicate, to_condition(session, args["predicate"]));
    return Value();
  });
  // The passes find what a block touches from its body.
  words.def("T.reads(*regions)", [](Session&, const Bound&) { return Value(); });
  words.def("T.writes(*regions)", note_writes);
  words.def("T.block_attr(attrs)", note_attributes);
  words.alias("sblock_attr", "block_attr");
}

}  // namespace tirc::tvmscript
