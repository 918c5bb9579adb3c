#include "codegen/host/plan.h"

#include <algorithm>
#include <set>
#include <utility>

#include "codegen/host/host_scalar.h"
#include "ir/arith/analyzer.h"
#include "ir/builder.h"
#include "ir/unaligned_variant.h"
#include "ir/visitor.h"
#include "tirc/abi.h"

namespace tirc::codegen::host {
namespace {

using namespace ir;

constexpr int kPromoteTo128Bytes = 2;

Expr int64(int64_t value) { return constant(kInt64, value); }

// The driver copies elements, so a type that it lacks travels as an integer of its size.
int tensor_map_data_type(Type type) {
  switch (type.lanes == 1 ? type.scalar : Scalar::Void) {
    case Scalar::Int32:
      return 3;
    case Scalar::Int64:
      return 5;
    case Scalar::Float16:
      return 6;
    case Scalar::Float32:
      return 7;
    case Scalar::Float64:
      return 8;
    case Scalar::BFloat16:
      return 9;
    default:
      TIRC_CHECK(type.bytes() <= 8, "a tensor map of {}", type.name());
      return type.bytes() == 8 ? 4 : type.bytes() / 2;
  }
}

int tensor_map_swizzle(int bytes) { return bytes == 128 ? 3 : bytes / 32; }

// A size that wrapped round would give the kernels too little memory, so its products are checked.
void add_temporary(const Temporary& temporary, Steps& steps) {
  constexpr int64_t kMostBytes = int64_t{1} << 56;
  Analyzer analyzer;
  visit(temporary.bytes, [&](const Expr& part) {
    const Call* product = as_call(part, Op::Mul);
    if (!product || part.type() != kInt64) return;
    const Expr &a = product->args[0], &b = product->args[1];
    if (analyzer.bounds(a).max <= kMostBytes / std::max<int64_t>(analyzer.bounds(b).max, 1)) return;
    steps.push_back(
        {Assert{le(a, int64(kMostBytes) / maximum(b, 1)),
                fmt::format("the temporary '{}' is too large", temporary.storage->name)}});
  });
  steps.push_back({temporary});
}

class Planner {
 public:
  explicit Planner(const HostArchitecture& architecture) : module_(architecture.module) {
    TIRC_CHECK(architecture.kernel_symbols.size() == module_.kernels.size(),
               "each kernel needs a symbol");
    plan_.architecture = &architecture;
    plan_.workspace_bytes = int64(0);
    for (size_t i = 0; i < module_.kernels.size(); ++i) {
      const DeviceFunction& kernel = module_.kernels[i];
      plan_.kernels.push_back(
          {.symbol = architecture.kernel_symbols[i],
           .block = {kernel.threads, 1, 1},
           .cluster = {kernel.options.cluster, 1, 1},
           .flags = (kernel.options.persistent ? TIRC_KERNEL_PERSISTENT : 0) |
                    (kernel.options.cooperative ? TIRC_KERNEL_COOPERATIVE : 0) |
                    (kernel.options.dependent_launch ? TIRC_KERNEL_DEPENDENT : 0) |
                    (kernel.options.assumed_sms > 0 ? TIRC_KERNEL_ASSUMES_SMS : 0),
           .assumed_sms = kernel.options.assumed_sms});
    }
  }

  Plan run() && {
    plan_.steps = lower_body(module_.host.body);
    return std::move(plan_);
  }

 private:
  Steps lower_body(const Stmt& body) {
    Steps steps;
    if (!body) return steps;
    for (const Stmt& stmt : statements(body)) {
      location_ = stmt.location();
      lower(stmt, steps);
    }
    return steps;
  }

  void lower(const Stmt& stmt, Steps& steps) {
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = scalar(let->value), formula = substitute(value, values_);
      steps.push_back({Let{let->var, value}});
      if (is_pure(let->value))
        values_[let->var.id()] = formula;
      else
        changing_.push_back(let->var);
    } else if (const auto* store = stmt.as<Store>();
               store && variables_.contains(store->view.storage->id)) {
      steps.push_back({Assignment{variables_.at(store->view.storage->id), scalar(store->value)}});
    } else if (const auto* repeat = stmt.as<While>()) {
      steps.push_back({Repetition{scalar(repeat->condition), lower_body(repeat->body)}});
    } else if (const auto* assertion = stmt.as<Assert>()) {
      steps.push_back({Assert{scalar(assertion->condition), assertion->message}});
    } else if (const Call* assumption = as_call(stmt, Op::Assume)) {
      steps.push_back({Assert{scalar(assumption->args[0]),
                              fmt::format("the assumption on line {} must hold", location_.line)}});
    } else if (const auto* evaluate = stmt.as<Evaluate>()) {
      scalar(evaluate->value);
    } else if (const auto* branch = stmt.as<If>()) {
      steps.push_back({lower_branch(*branch)});
    } else if (const auto* loop = stmt.as<For>()) {
      changing_.push_back(loop->var);
      steps.push_back({Loop{loop->var, scalar(loop->extent), lower_body(loop->body)}});
    } else if (const auto* allocate = stmt.as<Allocate>()) {
      if (allocate->byte_offset)
        all_of_memory_.insert(allocate->storage->id);
      else if (is_scalar_variable(*allocate->storage))
        steps.push_back({variable(*allocate->storage)});
      else
        add_temporary(temporary(*allocate), steps);
    } else if (const auto* map = stmt.as<MakeTensorMap>()) {
      steps.push_back({tensor_map(*map)});
    } else if (const auto* start = stmt.as<ir::Launch>()) {
      steps.push_back({launch(*start)});
    } else {
      throw CompileError(location_, "this statement cannot run on the host; move it into a kernel");
    }
  }

  // The temporaries of its two arms share their bytes.
  Branch lower_branch(const If& branch) {
    const Expr condition = scalar(branch.condition), before = plan_.workspace_bytes;
    Steps taken = lower_body(branch.then_body);
    const Expr needed = std::exchange(plan_.workspace_bytes, before);
    Steps other = lower_body(branch.else_body);
    if (!needed.same_as(before))
      plan_.workspace_bytes =
          plan_.workspace_bytes.same_as(before) ? needed : maximum(needed, plan_.workspace_bytes);
    return {condition, std::move(taken), std::move(other)};
  }

  host::Variable variable(const StorageFields& storage) {
    return {variables_[storage.id] = changing_.emplace_back(storage.name, storage.type)};
  }

  Expr scalar(const Expr& written) const {
    Expr expr = rewrite(written, [&](const Expr& part) -> Expr {
      const auto found =
          part.as<Load>() ? variables_.find(part.as<Load>()->view.storage->id) : variables_.end();
      return found == variables_.end() ? part : found->second;
    });
    require_host_scalar(expr, location_);
    return expr;
  }

  Expr size(const Expr& expr) const { return widen(substitute(scalar(expr), values_)); }

  // With every expression a size.
  View measured(View view) const {
    for (Expr& extent : view.shape) extent = size(extent);
    for (Expr& stride : view.strides) stride = size(stride);
    if (view.offset) view.offset = size(view.offset);
    return view;
  }

  Pointer pointer(const View& view, Exprs indices) const {
    for (Expr& index : indices) index = size(index);
    return {view.storage, logical_offset(measured(view), indices, kInt64) * view.type.bytes()};
  }

  Temporary temporary(const Allocate& allocate) {
    const Storage& storage = allocate.storage;
    if (storage->space != Space::Global) {
      throw CompileError(location_, fmt::format("'{}' cannot be allocated on the host; move it "
                                                "into a kernel, or make it a global buffer",
                                                storage->name));
    }
    Expr bytes = int64(storage->type.bytes() * allocate.versions);
    for (const Expr& extent : storage->shape) bytes = bytes * maximum(size(extent), 0);
    for (const Var& var : changing_) {
      if (!uses(bytes, var)) continue;
      throw CompileError(
          location_,
          fmt::format("the size of '{}' depends on '{}', which changes during the call; allocate "
                      "its largest size",
                      storage->name, var.name()));
    }
    const Expr offset =
        ceildiv(plan_.workspace_bytes, TIRC_TEMPORARY_ALIGNMENT) * TIRC_TEMPORARY_ALIGNMENT;
    plan_.workspace_bytes = offset + bytes;
    ++plan_.temporary_count;
    return {storage, offset, bytes};
  }

  TensorMap tensor_map(const MakeTensorMap& map) const {
    const View view = measured(map.view);
    const size_t rank = view.shape.size();
    TIRC_CHECK(rank >= 1 && rank <= TIRC_MAX_TENSOR_MAP_RANK && map.box.size() == rank,
               "the tensor map of '{}' has rank {}", view.name(), rank);
    TensorMap result{.var = map.var,
                     .address = pointer(map.view, Exprs(rank, int64(0))),
                     .extents = {view.shape.rbegin(), view.shape.rend()},
                     .box = {map.box.rbegin(), map.box.rend()},
                     .data_type = tensor_map_data_type(view.type),
                     .swizzle = tensor_map_swizzle(map.swizzle_bytes),
                     .l2_promotion = kPromoteTo128Bytes};
    result.element_strides.assign(rank, 1);
    if (!map.windows.empty()) {
      result.pixels = std::exchange(result.box.back(), 1);
      result.lower_corner = map.windows[0];
      result.upper_corner = map.windows[1];
      result.element_strides[1] = result.element_strides[2] = map.windows[2];
    }
    const Exprs strides = strides_of(view, kInt64);
    for (size_t axis = rank; axis-- > 0;)
      result.strides.push_back(strides[axis] * view.type.bytes());
    return result;
  }

  Launch launch(const ir::Launch& launch) const {
    const auto& kernels = module_.kernels;
    const auto kernel = std::find_if(kernels.begin(), kernels.end(),
                                     [&](const auto& each) { return each.name == launch.kernel; });
    TIRC_CHECK(kernel != kernels.end() && kernel->parameters.size() == launch.args.size(),
               "no kernel '{}' takes {} arguments", launch.kernel, launch.args.size());
    Launch result{.kernel = static_cast<int>(kernel - kernels.begin()),
                  .shared_bytes = launch.shared_bytes ? size(launch.shared_bytes) : int64(0)};
    for (size_t axis = 0; axis < result.grid.size(); ++axis) {
      result.grid[axis] = axis < launch.grid.size() ? size(launch.grid[axis]) : int64(1);
    }
    for (const Expr& argument : launch.args) {
      const auto* address = argument.as<Address>();
      if (address && all_of_memory_.contains(address->view.storage->id)) {
        result.arguments.emplace_back(int64(0));
      } else if (address) {
        result.arguments.emplace_back(pointer(address->view, address->indices));
      } else {
        result.arguments.emplace_back(argument.type() == kTensorMap ? argument : scalar(argument));
      }
    }
    const auto variant =
        std::ranges::find(kernels, unaligned_variant_name(launch.kernel), &DeviceFunction::name);
    if (variant == kernels.end()) return result;
    result.unaligned_kernel = static_cast<int>(variant - kernels.begin());
    for (size_t index = 0; index < result.arguments.size(); ++index)
      if (const int bytes = kernel->parameters[index].alignment;
          bytes > variant->parameters[index].alignment)
        result.alignments.emplace_back(std::get<Pointer>(result.arguments[index]), bytes);
    return result;
  }

  const Module& module_;
  Plan plan_;
  Location location_;          // Of the statement being lowered.
  Substitution values_;        // Of the Lets, in terms of parameters and loop variables.
  std::vector<Var> changing_;  // Loop variables, Variables, and the Lets that read those.
  std::unordered_map<uint64_t, Var> variables_;  // By storage.
  std::set<uint64_t> all_of_memory_;             // Storages that start at address 0.
};

bool launches(const Step& step) {
  const auto any = [](const Steps& steps) { return std::ranges::any_of(steps, launches); };
  if (const auto* branch = std::get_if<Branch>(&step.action))
    return any(branch->then_steps) || any(branch->else_steps);
  if (const auto* loop = std::get_if<Loop>(&step.action)) return any(loop->steps);
  if (const auto* loop = std::get_if<Repetition>(&step.action)) return any(loop->steps);
  return std::holds_alternative<Launch>(step.action);
}

}  // namespace

std::vector<Plan> make_plans(const HostEntry& entry) {
  TIRC_CHECK(!entry.architectures.empty(), "an entry needs an architecture");
  std::vector<Plan> plans;
  for (const HostArchitecture& each : entry.architectures) plans.push_back(Planner(each).run());
  return plans;
}

Expr widen(const Expr& expr) {
  const auto* node = expr.as<Call>();
  if (node == nullptr || (expr.type() != kInt32 && expr.type() != kInt64)) {
    return cast(kInt64, expr);
  }
  switch (node->op) {
    case Op::Cast:  // Between int32 and int64, a size is meant to keep its value.
      return node->args[0].type().is_signed() ? widen(node->args[0]) : cast(kInt64, expr);
    case Op::Select:
    case Op::IfThenElse:
      return select(node->args[0], widen(node->args[1]), widen(node->args[2]));
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::Min:
    case Op::Max:
    case Op::Shl:
    case Op::Shr:
    case Op::BitAnd:
      return binary(node->op, widen(node->args[0]), widen(node->args[1]));
    default:
      return cast(kInt64, expr);
  }
}

bool launches_only_last(const Steps& steps) {
  const auto first = std::ranges::find_if(steps, launches);
  if (first == steps.end()) return true;
  if (first + 1 != steps.end()) return false;
  const auto* branch = std::get_if<Branch>(&first->action);
  return branch ? launches_only_last(branch->then_steps) && launches_only_last(branch->else_steps)
                : std::holds_alternative<Launch>(first->action);
}

}  // namespace tirc::codegen::host
