#include "codegen/host/signature.h"

#include <algorithm>
#include <map>

#include "codegen/host/c_names.h"
#include "codegen/host/host_scalar.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/visitor.h"
#include "tirc/abi.h"

namespace tirc::codegen::host {
namespace {

using ir::Expr;
using ir::Op;

// In the order of Export.
constexpr std::string_view kSymbols[] = {
    "{}",          "{}_dl",     "{}_workspace_bytes", "{}_ws",        "{}_last_error",
    "{}_preload",  "{}_packed", "{}_dl_packed",       "{}_signature", "{}_set_device",
    "__tvm_ffi_{}"};

std::string declaration_of(const ir::Parameter& parameter) {
  if (!parameter.tensor) return parameter.name + ": " + parameter.scalar.type().name();
  std::string text = parameter.name + ": " + parameter.tensor->type.name();
  for (const Expr& extent : parameter.tensor->shape) text += "[" + ir::to_string(extent) + "]";
  for (const Expr& stride : parameter.tensor->strides) text += " by " + ir::to_string(stride);
  return text;
}

std::string declarations_of(const ir::Function& host) {
  std::string text;
  for (const ir::Parameter& each : host.parameters) {
    text += (text.empty() ? "" : ", ") + declaration_of(each);
  }
  return text;
}

// The source is evaluated once for each architecture, and may have asked which.
void require_same_parameters(const HostArchitecture& first, const HostArchitecture& other) {
  if (have_same_parameters(first.module.host, other.module.host)) return;
  throw CompileError(
      first.module.host.location,
      fmt::format("the parameters are ({}) for {} but ({}) for {}; compile each architecture on "
                  "its own",
                  declarations_of(first.module.host), first.target.name,
                  declarations_of(other.module.host), other.target.name));
}

std::optional<ir::Type> c_type_of(const Parameter& parameter, const Location& location) {
  if (parameter.tensor) return std::nullopt;
  require_host_scalar(parameter.scalar, location);
  const ir::Type type = parameter.scalar.type();
  if (parameter.is_size()) return ir::kInt64;
  return type.is_float() && type.bits() < 32 ? ir::kFloat32 : type;
}

ir::Exprs geometry_of(const ir::Storage& tensor, const Location& location) {
  ir::View view = ir::whole(tensor);
  for (ir::Exprs* sizes : {&view.shape, &view.strides}) {
    for (Expr& size : *sizes) {
      require_host_scalar(size, location);
      size = widen(size);
    }
  }
  ir::Exprs geometry = view.shape;
  for (const Expr& stride : ir::strides_of(view, ir::kInt64)) geometry.push_back(stride);
  return geometry;
}

bool is_linear(const Expr& expr, const ir::Var& var) {
  const auto* node = expr.as<ir::Call>();
  if (node == nullptr || !ir::uses(expr, var)) return true;
  const auto linear = [&](const Expr& operand) { return is_linear(operand, var); };
  if (!std::all_of(node->args.begin(), node->args.end(), linear)) return false;
  if (node->op == Op::Mul) return !ir::uses(node->args[0], var) || !ir::uses(node->args[1], var);
  return node->op == Op::Add || node->op == Op::Sub || node->op == Op::Cast;
}

// Orders the sizes so that each follows from the tensors and those before it.
class SizeSolver {
 public:
  explicit SizeSolver(Signature& signature) : signature_(signature) {
    for (size_t i = 0; i < signature.parameters.size(); ++i) {
      if (signature.parameters[i].is_size()) unknown_.push_back(static_cast<int>(i));
    }
  }

  void run() {
    while (!unknown_.empty()) {
      // Where none follows, the caller must give one, which may unlock the others.
      if (!solve_one()) unknown_.erase(unknown_.begin());
    }
  }

 private:
  bool solve_one() {
    for (const int index : unknown_) {
      Inference inference{index, equations_for(signature_.parameters[index].scalar)};
      if (inference.equations.empty()) continue;
      signature_.parameters[index].inferred = true;
      signature_.inferences.push_back(std::move(inference));
      std::erase(unknown_, signature_.inferences.back().parameter);
      return true;
    }
    return false;
  }

  std::vector<Equation> equations_for(const ir::Var& size) const {
    std::vector<Equation> plain;
    std::vector<Equation> others;
    for (const Parameter& tensor : signature_.parameters) {
      // The strides of a contiguous tensor only repeat its extents.
      const bool contiguous = tensor.tensor && tensor.tensor->strides.empty();
      const size_t count = contiguous ? tensor.geometry.size() / 2 : tensor.geometry.size();
      for (size_t i = 0; i < count; ++i) {
        const Expr& form = tensor.geometry[i];
        if (!is_only_unknown(size, form) || !is_linear(form, size)) continue;
        const auto at = [&](int64_t value) {
          return ir::substitute(form, {{size.id(), ir::constant(size.type(), value)}});
        };
        const bool is_plain = ir::equal(form, widen(size));
        (is_plain ? plain : others)
            .push_back({tensor.first_extent + static_cast<int>(i), at(1) - at(0), at(0)});
      }
    }
    plain.insert(plain.end(), others.begin(), others.end());
    return plain;
  }

  bool is_only_unknown(const ir::Var& size, const Expr& form) const {
    return std::all_of(unknown_.begin(), unknown_.end(), [&](int index) {
      const ir::Var& var = signature_.parameters[index].scalar;
      return ir::uses(form, var) == (var.id() == size.id());
    });
  }

  Signature& signature_;
  std::vector<int> unknown_;
};

// What the plans need of parameter `index` between them.
Parameter merge(const std::vector<Plan>& plans, size_t index) {
  Parameter merged{plans[0].parameters()[index]};
  merged.sizes_workspace = merged.is_size();
  if (merged.tensor) merged.alignment = std::max(merged.alignment, merged.tensor->type.bits() / 8);
  for (const Plan& plan : plans) {
    const ir::Parameter& each = plan.parameters()[index];
    merged.used |= each.used;
    merged.written |= each.written;
    merged.alignment = std::max(merged.alignment, each.alignment);
    if (each.scalar) merged.sizes_workspace |= ir::uses(plan.workspace_bytes, each.scalar);
  }
  return merged;
}

// The strictest of any plan, so that a call is right or refused on every GPU alike.
std::vector<OverlapRule> merge_overlap_rules(const std::vector<Plan>& plans) {
  static_assert(TIRC_OVERLAP_NEVER < TIRC_OVERLAP_SAME_ELEMENTS &&
                TIRC_OVERLAP_SAME_ELEMENTS < TIRC_OVERLAP_SAME_START);
  std::map<std::pair<int, int>, int> strictest;
  for (const Plan& plan : plans) {
    for (int index = 0; index < plan.parameters().size(); ++index) {
      const auto restrict_to = [&](int allowed, const ir::Shape& others) {
        for (const int64_t other : others) {
          int& rule = strictest.try_emplace({index, other}, allowed).first->second;
          rule = std::min(rule, allowed);
        }
      };
      const ir::Parameter& written = plan.parameters()[index];
      restrict_to(TIRC_OVERLAP_NEVER, written.apart_from);
      restrict_to(TIRC_OVERLAP_SAME_ELEMENTS, written.in_place_of);
      restrict_to(TIRC_OVERLAP_SAME_START, written.may_start_at);
    }
  }
  std::vector<OverlapRule> rules;
  for (const auto& [pair, allowed] : strictest) rules.push_back({pair.first, pair.second, allowed});
  return rules;
}

bool shapes_a_tensor(const Signature& signature, const ir::Var& var, bool only_used) {
  for (const Parameter& tensor : signature.parameters) {
    for (const Expr& size : tensor.geometry) {
      if (ir::uses(size, var) && (tensor.used || !only_used)) return true;
    }
  }
  return false;
}

bool is_read(const std::vector<Plan>& plans, int parameter) {
  return std::any_of(plans.begin(), plans.end(), [&](const Plan& plan) {
    const ir::Var& var = plan.parameters()[parameter].scalar;
    return ir::uses(plan.workspace_bytes, var) ||
           ir::contains_expr(plan.architecture->module.host.body,
                             [&](const Expr& expr) { return ir::equal(expr, var); });
  });
}

void append(Signature& signature, Parameter parameter) {
  const auto is_taken = [&](const std::string& name) {
    return name == "stream" || name == "workspace" || name == "bytes" ||
           std::any_of(signature.parameters.begin(), signature.parameters.end(),
                       [&](const Parameter& earlier) { return earlier.c_name == name; });
  };
  parameter.c_name = c_parameter_name(parameter.name);
  for (int copy = 2; is_taken(parameter.c_name); ++copy)
    parameter.c_name = fmt::format("{}{}", c_parameter_name(parameter.name), copy);
  signature.parameters.push_back(std::move(parameter));
}

// All that the C functions show of the parameters.
std::string c_declarations_of(const Signature& signature) {
  std::string text;
  for (const Parameter& each : signature.parameters) {
    text += fmt::format("{}{}: {}{}", text.empty() ? "" : ", ", each.name,
                        each.c_type ? each.c_type->name() : "tensor",
                        each.is_size() && !each.inferred ? " that no tensor gives" : "");
  }
  return text;
}

Parameter key_parameter(const HostEntry& family, size_t index) {
  const Key& first = family.members[0].keys[index];
  const ir::Type types[] = {ir::kBool, ir::kInt64, ir::kFloat64, ir::kPointer};
  Parameter key{{.name = first.name, .scalar = ir::Var(first.name, types[first.value.index()])}};
  key.c_type = key.scalar.type();
  key.written = false;
  key.sizes_workspace = true;
  for (const HostEntry& member : family.members) {
    if (std::find(key.choices.begin(), key.choices.end(), member.keys[index]) == key.choices.end())
      key.choices.push_back(member.keys[index]);
  }
  return key;
}

Signature family_signature(const HostEntry& family) {
  Signature signature;
  for (const HostEntry& member : family.members) {
    signature.members.push_back(make_signature(member));
    const std::string first = c_declarations_of(signature.members.front());
    const std::string last = c_declarations_of(signature.members.back());
    if (first == last) continue;
    throw CompileError(location_of(member),
                       fmt::format("one C function cannot take both ({}) for {} and ({}) for {}; "
                                   "compile them apart, with -D",
                                   first, family.members[0].name, last, member.name));
  }
  signature.parameters = signature.members[0].parameters;
  for (const Signature& member : signature.members) {
    for (size_t i = 0; i < member.parameters.size(); ++i) {
      signature.parameters[i].written |= member.parameters[i].written;
      signature.parameters[i].sizes_workspace |= member.parameters[i].sizes_workspace;
    }
  }
  for (size_t i = 0; i < family.members[0].keys.size(); ++i)
    append(signature, key_parameter(family, i));
  return signature;
}

}  // namespace

ir::Interval Parameter::range() const {
  const ir::Type type = scalar.type();
  if (type.is_bool()) return {0, 1};
  // A size leaves room to be rounded up or counted in bytes. A uint64 travels as its bits.
  if (type.bits() == 64)
    return is_size() ? ir::Interval{0, INT64_MAX / 16} : ir::Interval{INT64_MIN, INT64_MAX};
  const int64_t count = int64_t{1} << type.bits();
  if (type.is_unsigned()) return {0, count - 1};
  return {is_size() ? 0 : -count / 2, count / 2 - 1};
}

Signature make_signature(const std::vector<Plan>& plans) {
  for (size_t i = 1; i < plans.size(); ++i)
    require_same_parameters(*plans[0].architecture, *plans[i].architecture);
  const Location& location = plans[0].architecture->module.host.location;
  Signature signature;
  for (size_t i = 0; i < plans[0].parameters().size(); ++i) {
    Parameter parameter = merge(plans, i);
    parameter.c_type = c_type_of(parameter, location);
    if (parameter.tensor) parameter.geometry = geometry_of(parameter.tensor, location);
    parameter.first_extent = signature.geometry_size;
    signature.geometry_size += static_cast<int>(parameter.geometry.size());
    append(signature, std::move(parameter));
  }
  for (Parameter& parameter : signature.parameters) {
    if (parameter.scalar)
      parameter.sizes_workspace |= shapes_a_tensor(signature, parameter.scalar, false);
  }
  signature.overlap_rules = merge_overlap_rules(plans);
  SizeSolver(signature).run();
  for (Inference& inference : signature.inferences) {
    const ir::Var& size = signature.parameters[inference.parameter].scalar;
    inference.needed =
        is_read(plans, inference.parameter) || shapes_a_tensor(signature, size, true);
  }
  return signature;
}

Signature make_signature(const HostEntry& entry) {
  return entry.members.empty() ? make_signature(make_plans(entry)) : family_signature(entry);
}

const Location& location_of(const HostEntry& entry) {
  return (entry.members.empty() ? entry : entry.members[0]).architectures[0].module.host.location;
}

std::string symbol_of(std::string_view entry, Export function) {
  return fmt::format(fmt::runtime(kSymbols[static_cast<int>(function)]), entry);
}

bool takes(Export function, const Parameter& parameter) {
  switch (function) {
    case Export::Call:
    case Export::CallWithWorkspace:
      return true;
    case Export::Dlpack:
      return !parameter.inferred;
    case Export::WorkspaceBytes:
      return parameter.sizes_workspace;
    default:
      return false;
  }
}

}  // namespace tirc::codegen::host

bool tirc::codegen::have_same_parameters(const ir::Function& a, const ir::Function& b) {
  return host::declarations_of(a) == host::declarations_of(b);
}
