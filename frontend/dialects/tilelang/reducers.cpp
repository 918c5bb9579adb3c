// Reductions that an author spreads over threads: reducers, and T.tvm_thread_allreduce.
#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/tilelang/reducer_protocol.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;

constexpr std::pair<std::string_view, Op> kCombiners[] = {
    {"sum", Op::Add},       {"max", Op::Max},     {"min", Op::Min},
    {"bitand", Op::BitAnd}, {"bitor", Op::BitOr}, {"bitxor", Op::BitXor},
};

Value defer_updates(Session& session, const Bound& args) {
  const ir::View& view = to_view(session, args["buffer"], "the reducer");
  const std::string& name = session.to_str(args["op"], "`op`");
  for (const auto& [spelling, combine] : kCombiners) {
    if (name != spelling) continue;
    const Expr identity = convert(view.type, to_expr(session, args["identity"]));
    const Expr operation(ir::kPointer, ir::StringImm{std::string(ir::info(combine).name)});
    session.builder().perform(
        Op::DeclareReducer,
        {ir::address(view, ir::Exprs(view.shape.size(), ir::int32(0))), operation, identity});
    return {};
  }
  session.refuse("there is no reduction \"{}\"", name);
}

Expr thread_variable(Session& session, const Value& value) {
  const Expr index = session.builder().simplify(to_index(session, value, "a thread index"));
  const std::vector<ir::Var>& vars = session.builder().kernel.value().thread_vars;
  for (const ir::Var& var : vars)
    if (session.builder().can_prove(ir::eq(index, var))) return var;
  if (ir::is_int(index, 0)) return {};  // Of an axis that the kernel does not have.
  session.refuse("T.tvm_thread_allreduce combines along thread indices, and this is not one");
}

Value all_reduce(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.tvm_thread_allreduce");
  ir::AllReduce node;
  for (const Value& thread : session.to_values(args["threads"]))
    if (const Expr var = thread_variable(session, thread)) node.threads.push_back(var);
  for (const Value& value : session.to_values(args["values"]))
    node.values.push_back(to_expr(session, value));
  for (const Value& other : session.to_values(args["others"]))
    node.others.push_back(to_expr(session, other));
  node.body = builder.nest(BlockKind::Branch, [&] { session.call(args["fold"]); });
  builder.emit(std::move(node));
  return {};
}

}  // namespace

void define_reducer_primitives(Vocabulary& words) {
  words.def("defer_updates(buffer, op, identity)", defer_updates);
  define_reducer_protocol(words);
  words.def("all_reduce(threads, values, others, fold)", all_reduce);
}

}  // namespace tirc::tilelang
