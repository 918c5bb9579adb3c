#include "codegen/host/host_scalar.h"

#include "ir/visitor.h"

namespace tirc::codegen::host {
namespace {

using ir::Op;

bool is_between(Op op, Op first, Op last) { return op >= first && op <= last; }

bool runs_on_host(Op op) {
  return (is_between(op, Op::Add, Op::Reinterpret) && op != Op::Dp4a) ||
         is_between(op, Op::Exp, Op::IsFinite);
}

}  // namespace

bool is_in_libm(Op op) { return is_between(op, Op::Exp, Op::Hypot) && op != Op::Rsqrt; }

void require_host_scalar(const ir::Expr& expr, const Location& location) {
  ir::visit(expr, [&](const ir::Expr& node) {
    const auto* call = node.as<ir::Call>();
    std::string what;
    if (const auto* load = node.as<ir::Load>()) {
      what = fmt::format("reading '{}'", load->view.name());
    } else if (const auto* address = node.as<ir::Address>()) {
      what = fmt::format("computing with the address of '{}'", address->view.name());
    } else if (call != nullptr && !runs_on_host(call->op)) {
      what = fmt::format("'{}'", info(call->op).name);
    } else if (node.type().lanes != 1 || node.type() == ir::kVoid) {
      what = fmt::format("a value of type {}", node.type().name());
    } else {
      return;
    }
    throw CompileError(location, what + " is not possible on the host; move it into a kernel");
  });
}

}  // namespace tirc::codegen::host
