// T.print, assertions and assumptions.
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;

// One line of output, as a format and its operands.
class Line {
 public:
  Line& text(std::string_view words) {
    for (const char letter : words) format_.append(letter == '%' ? 2 : 1, letter);
    return *this;
  }

  Line& number(const Expr& given) {
    if (given.type().lanes > 1) {
      ir::Exprs lanes;
      for (int lane = 0; lane < given.type().lanes; ++lane) lanes.push_back(lane_at(given, lane));
      return text("(").numbers(lanes).text(")");
    }
    const Expr value = as_working(given);
    const ir::Type type = value.type();
    const bool is_wide = type.bits() == 64;
    if (type.is_float()) {
      format_ += "%.9g";
      operands_.push_back(ir::cast(is_wide ? type : ir::kFloat32, value));
    } else {
      format_ += fmt::format("%{}{}", is_wide ? "ll" : "", type.is_unsigned() ? 'u' : 'd');
      operands_.push_back(type.bits() < 32 ? ir::cast(ir::kInt32, value) : value);
    }
    return *this;
  }

  Line& numbers(const ir::Exprs& values) {
    for (const Expr& value : values) text(&value == &values.front() ? "" : ", ").number(value);
    return *this;
  }

  void print(Builder& builder) const {
    ir::Exprs args = {Expr(ir::kVoid, ir::StringImm{format_ + "\n"})};
    args.insert(args.end(), operands_.begin(), operands_.end());
    builder.perform(ir::Op::Print, args);
  }

 private:
  std::string format_;
  ir::Exprs operands_;
};

// A fragment goes through shared memory, so that one thread can print it in order.
ir::View readable_by_one_thread(Session& session, const ir::Region& region) {
  if (region.view.space() != ir::Space::Fragment) return region.view;
  ir::View staged = ir::whole(ir::make_storage("printed", ir::Space::Shared, region.view.type,
                                               region.view.shape, session.location()));
  session.builder().allocate({staged.storage});
  session.builder().emit(ir::Copy{region, {staged, region.origin, region.extents}});
  return staged;
}

void print_region(Session& session, const Line& start, const ir::Region& region, int64_t printer) {
  Builder& builder = tile_builder(session, "T.print of a buffer");
  if (printer < 0 || printer >= ir::element_count(builder.kernel.value().threads))
    session.refuse("the kernel has no thread {} to print", printer);
  const ir::View readable = readable_by_one_thread(session, region);
  const Expr is_printer = ir::eq(thread_number(session, "T.print"), printer);
  const ir::Stmt body = builder.branch(is_printer, [&] {
    trace_elements(session, region, false, [&](const ir::Exprs& indices) {
      Line line = start;
      line.text(": " + region.view.name() + "[").numbers(indices).text("] = ");
      line.number(ir::load(readable, indices, readable.type.lanes)).print(builder);
    });
  });
  builder.emit(ir::If{is_printer, body});
}

Value print(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.print");
  const Value& object = args["obj"];
  Line line;
  for (const std::string& message :
       {session.str(args["msg"]), object.as_str() ? *object.as_str() : ""})
    if (!message.empty()) line.text(message + ": ");
  const std::vector<ir::Var>& blocks = builder.kernel.value().block_vars;
  line.text("block (").numbers({blocks.begin(), blocks.end()}).text(")");
  if (object.is_none() || object.as_str() || is_number(object)) {
    line.text(" thread ").number(thread_number(session, "T.print"));
    if (is_number(object)) line.text(": ").number(to_vector_or_scalar(session, object));
    line.print(builder);
    return {};
  }
  const Expr printer =
      to_index(session, args["warp_group_id"], "`warp_group_id`") * kWarpgroupSize +
      to_index(session, args["warp_id"], "`warp_id`") * kWarpSize;
  print_region(session, line, to_region(session, object, "what is printed"),
               to_constant(session, wrap(session, printer), "the printing warp"));
  return {};
}

// Where the condition speaks only of sizes, and no thread can leave before it.
void check_on_host(Session& session, const Expr& condition) {
  const auto is_no_size = [&](const Expr& part) {
    return part.as<ir::Variable>() && !session.is_size(part);
  };
  if (!ir::is_pure(condition) || ir::contains(condition, is_no_size)) return;
  const ir::Stmt check(ir::Assert{condition, ir::to_string(condition)}, session.location());
  session.builder().finishers.emplace_back([check](ir::Function& function) {
    const auto leaves = [](const ir::Stmt& stmt) {
      return ir::as_call(stmt, ir::Op::ThreadReturn) != nullptr;
    };
    if (!ir::contains(function.body, leaves)) function.body = ir::seq({check, function.body});
  });
}

Value assume(Session& session, const Bound& args) {
  Builder& builder = session.builder("T.assume");
  const Expr condition = to_condition(session, args[0]);
  if (ir::is_int(condition, 1)) return {};
  if (!builder.kernel) {
    emit_assert(session, condition, "");  // The host can afford to check it.
    return {};
  }
  builder.perform(ir::Op::Assume, {condition});
  if (!builder.innermost(BlockKind::Branch) && !builder.innermost(BlockKind::Loop) &&
      builder.current_kind() == BlockKind::Kernel)
    check_on_host(session, condition);
  return {};
}

}  // namespace

void define_debugging(Vocabulary& words) {
  words.def("T.print(obj=None, msg='', warp_group_id=0, warp_id=0)", print);
  words.def("T.device_assert(condition, msg='', no_stack_info=False)",
            [](Session& session, const Bound& args) {
              emit_assert(session, to_condition(session, args[0]), session.str(args[1]));
              return Value();
            });
  words.def("T.assume(cond)", assume);
  // Whatever has an effect was emitted when Python evaluated it.
  words.def("T.evaluate(value)", [](Session&, const Bound& args) { return args[0]; });
}

}  // namespace tirc::tilelang
