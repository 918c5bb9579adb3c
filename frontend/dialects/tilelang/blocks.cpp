#include "frontend/dialects/tilelang/blocks.h"

#include <algorithm>
#include <map>
#include <memory>

#include "frontend/dialects/tilelang/safe_values.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/objects.h"

namespace tirc::tilelang {
namespace {

using namespace trace;

// An annotation holds for the whole of the innermost T.sblock, kernel or function around it, even
// ahead of its own line.
class Blocks {
 public:
  void open(Builder& builder) { open_.push_back({builder.now(), builder.here()}); }

  void close(Builder& builder, bool is_complete) {
    const Block block = std::move(open_.back());
    open_.pop_back();
    if (!is_complete || block.safe_values.empty()) return;
    const ir::Stmts stmts = builder.statements_since(block.start);
    builder.discard_since(block.start);
    for (ir::Stmt stmt : stmts) {
      for (const SafeValue& safe : block.safe_values) stmt = with_safe_value(stmt, safe);
      builder.add(stmt);
    }
  }

  void annotate(Session& session, const SafeValue& safe) {
    Builder& builder = session.builder();
    const Moment outer =
        std::max(builder.innermost(BlockKind::Function), builder.innermost(BlockKind::Kernel));
    const bool is_in_sblock = !open_.empty() && open_.back().opened > outer;
    const auto [given, is_new] = given_.try_emplace(
        {is_in_sblock ? open_.back().opened : outer, safe.tensor->id}, safe.value);
    if (!ir::equal(given->second, safe.value))
      session.refuse(
          "`{}` already has another safe value, which holds in this whole block; put each in a "
          "`with T.sblock()` of its own",
          safe.tensor->name);
    if (is_in_sblock) {
      if (is_new) open_.back().safe_values.push_back(safe);
      return;
    }
    if (builder.kernel) {
      builder.finishers.emplace_back(
          [block = builder.kernel->block_vars[0], safe](ir::Function& function) {
            set_safe_value(function, block, safe);
          });
    } else {
      // A kernel's own value must find this one in place, to overrule it.
      for (ir::Parameter& parameter : builder.function.parameters)
        if (parameter.tensor == safe.tensor) parameter.safe_value = safe.value;
      builder.finishers.emplace_back(
          [safe](const ir::Function& function) { refuse_pieces(function, safe.tensor); });
    }
  }

 private:
  struct Block {
    Moment opened;
    Place start;
    std::vector<SafeValue> safe_values;
  };

  std::vector<Block> open_;
  std::map<std::pair<Moment, uint64_t>, ir::Expr> given_;  // By block and storage.
};

class BlockStatement final : public eval::Object {
 public:
  explicit BlockStatement(std::shared_ptr<Blocks> blocks) : blocks_(std::move(blocks)) {}
  std::string type_name() const override { return "T.sblock"; }
  MaybeValue enter(Interpreter& in) override {
    blocks_->open(Session::of(in).builder("T.sblock"));
    return Value();
  }
  bool exit(Interpreter& in, const Value& exception) override {
    blocks_->close(Session::of(in).builder(), exception.is_none());
    return false;
  }

 private:
  std::shared_ptr<Blocks> blocks_;
};

Value annotate_safe_values(Session& session, const Value& mapping, Blocks& blocks) {
  const auto* dict = mapping.as<eval::Dict>();
  if (!dict) session.wrong_type(mapping, "the annotation", "a dict");
  for (const auto& [buffer, value] : dict->entries()) {
    const ir::Storage& tensor = to_view(session, buffer, "what is annotated").storage;
    const auto& parameters = session.builder().function.parameters;
    if (tensor->space != ir::Space::Global ||
        (!session.builder().kernel &&
         std::ranges::count(parameters, tensor, &ir::Parameter::tensor) == 0))
      session.refuse("this annotation is for tensor parameters, and `{}` is not one", tensor->name);
    if (as_run_time(value)) session.refuse("a safe value must be a constant");
    const ir::Expr number = to_expr(session, value, "the safe value");
    blocks.annotate(session, {tensor, convert(tensor->type, number)});
  }
  return {};
}

}  // namespace

void define_blocks(Vocabulary& words) {
  const auto blocks = std::make_shared<Blocks>();
  // With no axes, a block is only the reach of its annotations.
  words.def("T.sblock(name='', no_realize=False)", [blocks](Session&, const Bound&) -> Value {
    return eval::make<BlockStatement>(blocks);
  });
  words.alias("block", "sblock");
  words.def("T.annotate_safe_value(safe_value_map)", [blocks](Session& session, const Bound& args) {
    return annotate_safe_values(session, args[0], *blocks);
  });
  words.alias("annotate_padding", "annotate_safe_value");
}

}  // namespace tirc::tilelang
