#include "ir/verifier.h"

#include <algorithm>
#include <bit>
#include <unordered_set>
#include <utility>

#include "ir/builder.h"
#include "ir/phases.h"
#include "ir/printer.h"
#include "ir/signature.h"

namespace tirc::ir {
namespace {

Exprs without_ones(Exprs extents) {
  std::erase_if(extents, [](const Expr& extent) { return is_int(extent, 1); });
  return extents;
}

// Only constants are compared: symbolic extents may be spelled differently.
bool may_be_equal(const Expr& a, const Expr& b) {
  return !as_int(a) || !as_int(b) || as_int(a) == as_int(b);
}

bool pair_up(const Exprs& a, const Exprs& b) {
  const Exprs left = without_ones(a), right = without_ones(b);
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), may_be_equal);
}

bool is_matrix(const Region& region) {
  const Exprs& extents = region.extents;
  return extents.size() >= 2 && without_ones({extents.begin(), extents.end() - 2}).empty();
}

std::pair<Expr, Expr> rows_and_columns(const Region& matrix, bool transposed) {
  const auto end = matrix.extents.end();
  return {end[transposed ? -1 : -2], end[transposed ? -2 : -1]};
}

bool is_launch_rank(size_t rank) { return rank >= 1 && rank <= 3; }

// Checks one function. Faults are reported at the statement that holds them.
class Verifier {
 public:
  Verifier(const Module& module, Diagnostics& diagnostics)
      : module_(module), diagnostics_(diagnostics) {}

  void check_host() {
    location_ = module_.host.location;
    check_parameters(module_.host.parameters);
    check_body(module_.host.body);
  }

  void check_device(const DeviceFunction& kernel) {
    location_ = kernel.location;
    in_kernel_ = is_lowered_ = true;
    require(find_kernel(kernel.name) == &kernel, "two kernels are named '{}'", kernel.name);
    require(kernel.threads > 0, "a kernel needs threads");
    require(is_launch_rank(kernel.block_vars.size()), "a grid has one to three dimensions");
    check_parameters(kernel.parameters);
    bind_indices(kernel.block_vars);
    bind_indices({kernel.thread_var});
    check_body(kernel.body);
  }

 private:
  template <class... Args>
  bool require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) fail(fmt::format(format, std::forward<Args>(args)...));
    return holds;
  }

  void fail(const std::string& message) { diagnostics_.error(location_, "invalid IR: " + message); }

  // Scopes. Variables and storages draw their ids from one sequence.

  void define(uint64_t id, const std::string& name) {
    if (require(in_scope_.insert(id).second, "'{}' is defined inside its own scope", name))
      definitions_.push_back(id);
  }

  void close_scope(size_t outer_definitions) {
    for (; definitions_.size() > outer_definitions; definitions_.pop_back())
      in_scope_.erase(definitions_.back());
  }

  void check_use(uint64_t id, const std::string& name) {
    require(in_scope_.contains(id), "'{}' is used outside its scope", name);
  }

  void bind(const Var& var, Type type) {
    if (!require(var.as<Variable>(), "a variable is missing")) return;
    require(var.type() == type, "'{}' is {} but is given {}", var.name(), var.type().name(),
            type.name());
    define(var.id(), var.name());
  }

  void bind_indices(const std::vector<Var>& vars) {
    for (const Var& var : vars) bind(var, kInt32);
  }

  void define(const StorageFields& storage) {
    check_geometry(storage.name, storage.shape, storage.strides);
    require(storage.type != kVoid, "'{}' has no type", storage.name);
    define(storage.id, storage.name);
  }

  void check_parameters(const std::vector<Parameter>& parameters) {
    std::unordered_set<std::string> names;
    // Shapes may use the scalars that come after them.
    for (const Parameter& each : parameters) {
      require(names.insert(each.name).second || is_lowered_, "two parameters are named '{}'",
              each.name);
      require(!each.tensor != !each.scalar, "'{}' must be a tensor or a scalar", each.name);
      if (each.scalar) bind(each.scalar, each.scalar.type());
      if (each.role == ParameterRole::Size) check_index(each.scalar);
    }
    for (const Parameter& each : parameters) {
      if (!each.tensor) continue;
      define(*each.tensor);
      require(each.tensor->space == Space::Global, "parameter '{}' is not global", each.name);
      if (each.safe_value) check_typed(each.safe_value, each.tensor->type);
    }
  }

  // Expressions. Each returns false where the expression is missing.

  bool check(const Expr& expr) {
    if (!require(static_cast<bool>(expr), "an expression is missing")) return false;
    const Type type = expr.type();
    if (const auto* integer = expr.as<IntImm>()) {
      const bool fits = (type.is_integer() || type.is_bool()) && type.lanes == 1 &&
                        wrap_to(type, integer->value) == integer->value;
      if (!fits) fail(fmt::format("{} is not a value of {}", integer->value, type.name()));
    } else if (expr.as<FloatImm>()) {
      require(type.is_float() && type.lanes == 1, "a float constant has the type {}", type.name());
    } else if (const auto* variable = expr.as<Variable>()) {
      check_use(variable->id, variable->name);
    } else if (const auto* load = expr.as<Load>()) {
      check_transfer(load->view, load->indices, type);
    } else if (const auto* address = expr.as<Address>()) {
      check_element(address->view, address->indices);
      require(type == kPointer, "an address is not a pointer");
    } else if (const auto* call = expr.as<Call>()) {
      check_call(type, *call);
    }
    return true;
  }

  void check_call(Type type, const Call& call) {
    for (const Expr& arg : call.args)
      if (!check(arg)) return;
    const std::string fault = signature_fault(type, call);
    require(fault.empty(), "'{}' {}", info(call.op).name, fault);
    if (call.op == Op::Break || call.op == Op::Continue)
      require(in_loop_, "'{}' is outside a loop", info(call.op).name);
  }

  void check_typed(const Expr& expr, Type type) {
    if (check(expr) && expr.type() != type)
      fail(fmt::format("'{}' is {}, not {}", to_string(expr), expr.type().name(), type.name()));
  }

  void check_index(const Expr& expr) {
    if (check(expr) && !(expr.type().is_integer() && expr.type().lanes == 1))
      fail(fmt::format("'{}' is {}, not an integer", to_string(expr), expr.type().name()));
  }

  void check_indices(const Exprs& exprs) {
    for (const Expr& each : exprs) check_index(each);
  }

  // Memory.

  void check_geometry(const std::string& name, const Exprs& shape, const Exprs& strides) {
    check_indices(shape);
    check_indices(strides);
    require(strides.empty() || strides.size() == shape.size(),
            "'{}' has {} dimensions but {} strides", name, shape.size(), strides.size());
    require(!is_lowered_ || (shape.size() == 1 && strides.empty()),
            "'{}' is not flat, in a device function", name);
  }

  bool check_view(const View& view) {
    if (!require(view.storage != nullptr, "a view has no storage")) return false;
    check_use(view.storage->id, view.name());
    check_geometry(view.name(), view.shape, view.strides);
    if (view.offset) check_index(view.offset);
    if (view.version) check_index(view.version);
    require(!is_lowered_ || (!view.offset && !view.version),
            "a view of '{}' has an offset or version, in a device function", view.name());
    return true;
  }

  bool check_element(const View& view, const Exprs& indices) {
    check_indices(indices);
    return check_view(view) &&
           require(indices.size() == view.shape.size(), "'{}' has {} dimensions but {} indices",
                   view.name(), view.shape.size(), indices.size());
  }

  void check_transfer(const View& view, const Exprs& indices, Type type) {
    if (check_element(view, indices) && type.scalar != view.type.scalar)
      fail(fmt::format("'{}' holds {}, not {}", view.name(), view.type.name(), type.name()));
  }

  void check_regions(std::initializer_list<const Region*> regions) {
    for (const Region* region : regions) {
      check_element(region->view, region->origin);
      check_indices(region->extents);
      require(region->extents.size() == region->origin.size(), "a region lacks an extent");
    }
  }

  void check_layout(const std::optional<Layout>& layout, const Exprs& shape) {
    if (!layout) return;
    require(!is_lowered_, "a layout remains in a device function");
    require(layout->is_well_formed(), "{} is not well formed", to_string(*layout));
    const auto covers = [](const Expr& extent, int64_t laid_out) {
      return as_int(extent).value_or(laid_out) == laid_out;
    };
    require(
        std::equal(shape.begin(), shape.end(), layout->shape.begin(), layout->shape.end(), covers),
        "{} is for another shape", to_string(*layout));
  }

  // Statements.

  // Ends the scope of what the body defines.
  void check_body(const Stmt& body) {
    const size_t outer_definitions = definitions_.size();
    const Location owner = location_;
    require(static_cast<bool>(body), "a body is missing");
    for (const Stmt& stmt : statements(body)) {
      if (!require(stmt && !stmt.as<Seq>(), "a sequence holds a null or a sequence")) continue;
      location_ = stmt.location().file ? stmt.location() : owner;
      const size_t before = definitions_.size();
      check_stmt(stmt);
      if (!stmt.as<Let>() && !stmt.as<Allocate>() && !stmt.as<MakeTensorMap>()) close_scope(before);
    }
    close_scope(outer_definitions);
    location_ = owner;
  }

  void check_loop_body(const Stmt& body) {
    const bool was_in_loop = std::exchange(in_loop_, true);
    check_body(body);
    in_loop_ = was_in_loop;
  }

  void check_stmt(const Stmt& stmt) {
    if (check_any_of<Let, Allocate, Store, Evaluate, Assert, If, For, While>(stmt)) return;
    require(!is_lowered_, "this kind of statement cannot be in a device function");
    const bool known = check_any_of<Parallel, Copy, Gemm, Reduce, Scan, ThreadSet, Kernel,
                                    MakeTensorMap, Launch, Block, AllReduce>(stmt);
    TIRC_CHECK(known, "the verifier does not know this kind of statement");
  }

  template <class... Nodes>
  bool check_any_of(const Stmt& stmt) {
    return ((stmt.as<Nodes>() && (check(*stmt.as<Nodes>()), true)) || ...);
  }

  void check(const Let& node) {
    if (check(node.value)) bind(node.var, node.value.type());
  }

  void check(const Allocate& node) {
    if (!require(node.storage != nullptr, "an allocation has no storage")) return;
    const StorageFields& storage = *node.storage;
    require(storage.strides.empty(), "only a parameter can have strides");
    require(node.versions == 1 || (node.versions > 1 && !is_lowered_),
            "'{}' cannot have {} versions", storage.name, node.versions);
    require(std::has_single_bit<unsigned>(node.alignment), "an alignment is not a power of two");
    if (node.byte_offset) check_index(node.byte_offset);
    check_layout(node.layout, storage.shape);
    require(!node.layout || storage.space == Space::Fragment || node.layout->threads() == 1,
            "only a fragment's layout has threads");
    define(storage);
  }

  void check(const Store& node) {
    if (check(node.value)) check_transfer(node.view, node.indices, node.value.type());
  }

  void check(const Evaluate& node) { check(node.value); }
  void check(const Assert& node) { check_typed(node.condition, kBool); }

  void check(const If& node) {
    check_typed(node.condition, kBool);
    check_body(node.then_body);
    if (node.else_body) check_body(node.else_body);
  }

  void check(const For& node) {
    check_index(node.extent);
    bind(node.var, node.extent ? node.extent.type() : kInt32);
    require(node.stages >= 0, "a loop has a negative number of stages");
    require(!is_lowered_ || node.loop_kind == ForKind::Serial,
            "a loop is not serial, in a device function");
    check_loop_body(node.body);
  }

  void check(const While& node) {
    check_typed(node.condition, kBool);
    check_loop_body(node.body);
  }

  void check(const Parallel& node) {
    check_indices(node.extents);
    require(node.vars.size() == node.extents.size(), "a loop has {} variables but {} extents",
            node.vars.size(), node.extents.size());
    check_layout(node.layout, node.extents);
    bind_indices(node.vars);
    check_loop_body(node.body);
  }

  void check(const Copy& node) {
    check_regions({&node.source, &node.destination});
    require(pair_up(node.source.extents, node.destination.extents), "the regions differ in shape");
    require((node.op >= Op::TileCopy && node.op < Op::TileGemm) || info(node.op).traits.atomic,
            "'{}' is not a form of copy", info(node.op).name);
    if (node.barrier) check_typed(node.barrier, kPointer);
    if (node.multicast) check_indices({node.multicast});
  }

  void check(const Gemm& node) {
    check_regions({&node.a, &node.b, &node.c});
    check_typed(node.clear, kBool);
    if (node.barrier) check_typed(node.barrier, kPointer);
    for (const Expr& scales : node.scales) check_typed(scales, kPointer);
    if (node.first_k) check_index(node.first_k);
    require(node.op >= Op::TileGemm, "'{}' is not a form of gemm", info(node.op).name);
    if (!require(is_matrix(node.a) && is_matrix(node.b) && is_matrix(node.c),
                 "an operand of gemm is not a matrix"))
      return;
    const auto [a_m, a_k] = rows_and_columns(node.a, node.transpose_a);
    const auto [b_k, b_n] = rows_and_columns(node.b, node.transpose_b);
    const auto [c_m, c_n] = rows_and_columns(node.c, false);
    for (const Region& metadata : node.metadata) {
      check_regions({&metadata});
      require(node.metadata.size() == 1 && (node.op == Op::TileGemm || node.op == Op::TileWgmma) &&
                  is_matrix(metadata) && metadata.view.type.is_integer(),
              "metadata is one matrix of integers, of a gemm into registers");
    }
    const Expr depth = node.metadata.empty() ? a_k : a_k * 2;
    const bool holds_half =
        info(node.op).feature == Feature::TensorMemory && may_be_equal(b_n * 2, c_n);
    require(may_be_equal(a_m, c_m) && (may_be_equal(b_n, c_n) || holds_half) &&
                may_be_equal(depth, b_k),
            "the operands of gemm differ in shape");
  }

  // What Reduce and Scan share. False if `dim` is not one of the source's.
  template <class Node>
  bool check_combination(const Node& node) {
    check_regions({&node.source, &node.destination});
    const OpInfo& row = info(node.combine);
    require(row.signature.size() == 4 && row.operand(0) == row.result() &&
                row.operand(1) == row.result(),
            "'{}' does not combine two values", row.name);
    return require(node.dim >= 0 && node.dim < node.source.extents.size(),
                   "the source has no dimension {}", node.dim);
  }

  void check(const Reduce& node) {
    if (!check_combination(node)) return;
    Exprs kept = node.source.extents;
    kept.erase(kept.begin() + node.dim);
    require(pair_up(kept, node.destination.extents), "the regions differ in shape");
  }

  void check(const Scan& node) {
    check_combination(node);
    require(pair_up(node.source.extents, node.destination.extents), "the regions differ in shape");
  }

  void check(const ThreadSet& node) {
    require(in_kernel_, "a thread set is outside a kernel");
    require(node.first >= 0 && node.count > 0, "a thread set is not a range of threads");
    check_body(node.body);
  }

  void check(const Kernel& node) {
    require(!in_kernel_, "a kernel is inside another");
    check_indices(node.grid);
    require(is_launch_rank(node.grid.size()) && node.grid.size() == node.block_vars.size(),
            "a grid has one to three dimensions, with a variable for each");
    require(is_launch_rank(node.threads.size()) && node.threads.size() == node.thread_vars.size(),
            "a block has one to three dimensions, with a variable for each");
    bind_indices(node.block_vars);
    bind_indices(node.thread_vars);
    const bool was_in_kernel = std::exchange(in_kernel_, true);
    const bool was_in_loop = std::exchange(in_loop_, false);
    check_body(node.body);
    in_kernel_ = was_in_kernel;
    in_loop_ = was_in_loop;
  }

  void check(const MakeTensorMap& node) {
    if (check_view(node.view))
      require(node.view.space() == Space::Global, "'{}' is not global", node.view.name());
    require(node.box.size() == node.view.shape.size(), "the box and the view differ in rank");
    require(node.windows.empty() || (node.windows.size() == 3 && node.box.size() == 4),
            "an im2col map has four dimensions, and three numbers for its windows");
    const int swizzle = node.swizzle_bytes;
    require(swizzle == 0 || swizzle == 32 || swizzle == 64 || swizzle == 128,
            "a tensor map cannot swizzle by {} bytes", swizzle);
    bind(node.var, kTensorMap);
  }

  void check(const Launch& node) {
    require(!in_kernel_, "a launch is inside a kernel");
    check_indices(node.grid);
    check_index(node.shared_bytes);
    const DeviceFunction* kernel = find_kernel(node.kernel);
    if (!require(kernel, "there is no kernel '{}'", node.kernel)) return;
    require(node.grid.size() == kernel->block_vars.size(), "'{}' has a grid of {} dimensions",
            node.kernel, kernel->block_vars.size());
    if (!require(node.args.size() == kernel->parameters.size(), "'{}' takes {} arguments, not {}",
                 node.kernel, kernel->parameters.size(), node.args.size()))
      return;
    for (size_t index = 0; index < node.args.size(); ++index) {
      const Var& scalar = kernel->parameters[index].scalar;
      check_typed(node.args[index], scalar ? scalar.type() : kPointer);
    }
  }

  void check(const Block& node) {
    for (const Exprs* axes : {&node.spatial, &node.reduced, &node.ordered}) check_indices(*axes);
    for (const Region& window : node.windows) check_regions({&window});
    check_body(node.body);
  }

  void check(const AllReduce& node) {
    check_indices(node.threads);
    require(node.values.size() == node.others.size(), "'values' and 'others' differ in length");
    for (const Exprs* places : {&node.values, &node.others})
      for (const Expr& place : *places)
        if (check(place)) require(place.as<Load>(), "'{}' is not an element", to_string(place));
    check_body(node.body);
  }

  const DeviceFunction* find_kernel(const std::string& name) const {
    for (const DeviceFunction& kernel : module_.kernels)
      if (kernel.name == name) return &kernel;
    return nullptr;
  }

  const Module& module_;
  Diagnostics& diagnostics_;
  Location location_;
  std::unordered_set<uint64_t> in_scope_;
  std::vector<uint64_t> definitions_;  // The same ids, innermost last.
  bool in_kernel_ = false;
  bool in_loop_ = false;
  bool is_lowered_ = false;  // In a DeviceFunction.
};

}  // namespace

void verify(const Module& module, Diagnostics& diagnostics) {
  Verifier(module, diagnostics).check_host();
  for (const DeviceFunction& kernel : module.kernels)
    Verifier(module, diagnostics).check_device(kernel);
  // This walks the IR without checking it.
  if (!diagnostics.has_errors()) check_phase(module.host, module.host.phase, diagnostics);
}

}  // namespace tirc::ir
