// What the intrinsics in library/ are written with.
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/foreign_calls.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/dialects/tvmscript/loops.h"
#include "frontend/dialects/tvmscript/relax.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "frontend/dialects/tvmscript/types.h"
#include "ir/builder.h"
#include "ir/codes.h"
#include "ir/printer.h"
#include "ir/signature.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;

constexpr int kWordBytes = 4;

Expr to_operand(Session& session, char letter, const Value& value) {
  if (letter == 't') return ir::type_literal(to_type(session, value));
  if (letter == 'b') return to_condition(session, value);
  if (letter == 'c') return ir::int32(to_constant(session, value, "this operand"));
  if (const std::string* text = value.as_str()) return {ir::kVoid, ir::StringImm{*text}};
  if (letter != 'r' && letter != 'w' && letter != 'm') return to_vector_or_scalar(session, value);
  const Expr element = to_pointer(session, value, "the address")->element(session);
  return ir::address(element.as<ir::Load>()->view, element.as<ir::Load>()->indices);
}

// Calls a row of the operation table, once.
Value operate(Session& session, const Bound& args) {
  const std::string& name = session.to_str(args["name"]);
  const ir::OpInfo& row = ir::info(ir::find_op(name).value());
  Script& script = Script::of(session, name);
  ir::Call call{row.op};
  for (const Value& value : args.rest())
    call.args.push_back(to_operand(session, row.operand(call.args.size()), value));
  const ir::Type type = args["dtype"].is_none()
                            ? ir::implied_type(row.op, call.args).value_or(ir::kVoid)
                            : to_vector_type(session, args["dtype"]);
  if (const std::string fault = ir::signature_fault(type, call); !fault.empty())
    session.refuse("'{}' {}", name, fault);
  const Expr result(type, call);
  if (type == ir::kVoid) return script.emit(ir::Evaluate{result}), Value();
  return wrap(session, row.traits.has_effect ? script.let(name, result) : result);
}

// Registers hold 4 bytes each, so only that alignment is needed.
Expr word_at(Session& session, const Pointer& pointer, int word) {
  if (pointer.type().is_emulated()) return word_at(session, *pointer.as_type(ir::kCode), word);
  const int lanes = std::max(kWordBytes / pointer.type().bytes(), 1);
  return pointer.moved(ir::int32(word * lanes))->element(session, lanes);
}

ir::Type word_type(const Pointer& pointer) {
  return pointer.type().bytes() >= kWordBytes ? pointer.type() : ir::kUInt32;
}

Value read_registers(Session& session, const Bound& args) {
  const auto pointer = to_pointer(session, args["pointer"], "the operand");
  const ir::Type type = to_vector_type(session, args["dtype"]), word = word_type(*pointer);
  ir::Exprs words;
  for (int index = 0; index < type.bytes() / word.bytes(); ++index)
    words.push_back(ir::reinterpret(word, word_at(session, *pointer, index)));
  return wrap(session, ir::reinterpret(type, ir::make_vector(words)));
}

void store_whole(Session& session, const Expr& place, const Expr& value) {
  const ir::Load& element = *place.as<ir::Load>();
  Script::of(session).emit(
      ir::Store{element.view, element.indices, ir::reinterpret(place.type(), value)});
}

Value write_registers(Session& session, const Bound& args) {
  const auto pointer = to_pointer(session, args["pointer"], "the result");
  const Expr value = to_vector_or_scalar(session, args["value"]);
  const ir::Type word = word_type(*pointer);
  const Expr words = ir::reinterpret(word.with_lanes(value.type().bytes() / word.bytes()), value);
  for (int index = 0; index < words.type().lanes; ++index)
    store_whole(session, word_at(session, *pointer, index), ir::extract_lane(words, index));
  return {};
}

// As one access on each side, which both must be aligned for.
Value move_elements(Session& session, const Bound& args) {
  const int count = to_constant(session, args["count"], "`count`");
  store_whole(session, to_pointer(session, args["target"], "the target")->element(session, count),
              to_pointer(session, args["source"], "the source")->element(session, count));
  return {};
}

Value all_reduce(Session& session, const Bound& args) {
  Script& script = Script::of(session, "T.tvm_thread_allreduce");
  if (!script.in_kernel()) session.refuse("T.tvm_thread_allreduce must stand inside a kernel");
  ir::AllReduce node;
  for (const auto& [name, exprs] :
       {std::pair("threads", &node.threads), {"values", &node.values}, {"others", &node.others}})
    for (const Value& value : session.to_values(args[name]))
      exprs->push_back(to_expr(session, value));
  for (const Expr& thread : node.threads) {
    const Expr axis = ir::as_call(thread, ir::Op::Cast) ? thread.as<ir::Call>()->args[0] : thread;
    if (!axis.as<ir::Variable>() && !ir::as_int(axis))
      session.refuse(
          "an all-reduce runs over whole axes of threads, and `{}` is a part of one; use "
          "T.cuda.warp_reduce, or bind it as an axis",
          ir::to_string(axis));
  }
  node.body = script.nest(BlockKind::Branch, [&] { session.call(args["fold"]); });
  script.emit(std::move(node));
  return {};
}

Value call_foreign(Session& session, const Bound& args) {
  Script& script = Script::of(session, "an external function");
  const std::string& name = session.to_str(args["name"], "the function's name");
  if (!script.in_kernel()) session.refuse("`{}` can be called only inside a kernel", name);
  ir::Call call{ir::Op::CallExtern, {{ir::kPointer, ir::StringImm{name}}}};
  for (const Value& value : args.rest()) {
    const bool is_address = value.as<Pointer>() || value.as<Tensor>() || value.as<Handle>();
    call.args.push_back(value.as_str() ? Expr(ir::kPointer, ir::StringImm{*value.as_str()})
                        : is_address   ? to_operand(session, 'm', value)
                                       : to_value(session, value, "an argument"));
    if (call.args.back().type().lanes > 1)
      session.refuse(
          "`{}` cannot be passed a vector; pass its lanes, or T.reinterpret it as an integer",
          name);
  }
  if (args["dtype"].is_none()) return script.emit(ir::Evaluate{Expr(ir::kVoid, call)}), Value();
  script.finish_once(tilelang::drop_unused_results);
  return wrap(session, script.let("returned", Expr(to_type(session, args["dtype"]), call)));
}

// The index and the extent of an axis of the launch.
Value find_axis(Session& session, const Bound& args) {
  Script& script = Script::of(session, "a thread's index");
  if (script.native && script.native->has_ids) return {};
  const BoundAxis axis = script.axis(to_thread_axis(session, args["tag"]));
  return Value::tuple({wrap(session, ir::cast(ir::kInt32, axis.index)),
                       wrap(session, ir::cast(ir::kInt32, axis.extent))});
}

}  // namespace

void define_primitives(Vocabulary& words) {
  words.def("call_foreign(name, *operands, dtype=None)", call_foreign);
  words.def("find_axis(tag)", find_axis);
  words.def("import_source(text)", [](Session& session, const Bound& args) {
    tilelang::import_source(session, args["text"]);
    return Value();
  });
  words.def("source_defines(name)", [](Session& session, const Bound& args) -> Value {
    const std::string& source = Script::of(session).function.options.cuda_source;
    const std::string& name = session.to_str(args["name"], "the function's name");
    return !name.starts_with("__") && source.find(" " + name + "(") != std::string::npos;
  });
  words.def("are_equal(a, b)", [](Session& session, const Bound& args) -> Value {
    return ir::Analyzer().can_prove(ir::eq(to_index(session, args["a"], "an extent"),
                                           to_index(session, args["b"], "an extent")));
  });
  words.def("simplify(index)", [](Session& session, const Bound& args) {
    return wrap_index(session,
                      Script::of(session).simplify(to_index(session, args["index"], "an index")));
  });
  words.def("snapshot(index)", [](Session& session, const Bound& args) {
    return wrap_index(session,
                      Script::of(session).snapshot(to_index(session, args["index"], "an index")));
  });
  define_handover(words);
  words.def("operate(name, *operands, dtype=None)", operate);
  words.def("read_registers(pointer, dtype)", read_registers);
  words.def("write_registers(pointer, value)", write_registers);
  words.def("move_elements(source, target, count)", move_elements);
  words.def("all_reduce(threads, values, others, fold)", all_reduce);
  words.def("pointer(value, dtype=None)", [](Session& session, const Bound& args) -> Value {
    const auto pointer = to_pointer(session, args["value"], "the address");
    const Value& dtype =
        args["dtype"].as<HandleType>() ? args["dtype"].as<HandleType>()->dtype : args["dtype"];
    return dtype.is_none() ? pointer : pointer->as_type(to_vector_type(session, dtype).element());
  });
  words.def("hold(value)", [](Session& session, const Bound& args) {
    return wrap(session, hold(session, "value", to_value(session, args["value"])));
  });
  // The element as a variable: assigning to the name that takes it stores there.
  words.def("variable(element)", [](Session& session, const Bound& args) {
    Value variable = Script::of(session).introduce(to_value(session, args["element"]));
    variable.as<Scalar>()->is_reference = true;
    return variable;
  });
  words.def("count_lanes(value)", [](Session& session, const Bound& args) -> Value {
    return to_value(session, args["value"]).type().lanes;
  });
  words.def("map_lanes(function, *operands)", [](Session& session, const Bound& args) {
    return map_lanes(session, Values(args.rest().begin(), args.rest().end()),
                     [&](const Values& lane) { return session.call(args["function"], {lane}); });
  });
  words.def("in_kernel()", [](Session& session, const Bound&) -> Value {
    return Script::of(session).in_kernel();
  });
  words.def("reducer()",
            [](Session& session, const Bound&) { return Script::of(session).reducer; });
  words.def("lane()", [](Session& session, const Bound&) {
    return wrap(session, ir::call(ir::Op::LaneIndex));
  });
  words.def("capability()",
            [](Session& session, const Bound&) -> Value { return session.target.capability; });
  words.def("target_facts()", [](Session& session, const Bound&) {
    const Limits& limits = session.target.limits;
    return Value::tuple({session.target.name, limits.max_threads_per_block,
                         limits.max_shared_memory_per_block, limits.max_registers_per_block});
  });
  words.def("refuse(message)", [](Session& session, const Bound& args) -> Value {
    session.fail(session.str(args["message"]));
  });
}

}  // namespace tirc::tvmscript
