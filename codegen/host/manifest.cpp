// An entry as JSON: its plans, for launchers other than the runtime, and its signature.
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>
#include <utility>

#include "codegen/host/host.h"
#include "codegen/host/signature.h"
#include "ir/builder.h"
#include "ir/function_ref.h"
#include "tirc/abi.h"

namespace tirc::codegen {
namespace host {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kManifestVersion = 1;
constexpr int kSignatureVersion = 1;

class ManifestWriter {
 public:
  // On one line, if `indent` is negative.
  std::string text(int indent) const {
    return root_.dump(indent, ' ', false, Json::error_handler_t::replace);
  }

  struct Entry {
    std::string name;
    std::vector<Plan> plans;
    Signature signature;
  };

  void write_manifest(const std::vector<Entry>& entries) {
    object([&] {
      field("format", "tirc-launch-manifest");
      field("version", kManifestVersion);
      if (entries.size() == 1) return write_fields(entries.front());
      array("entries", [&] {
        for (const Entry& entry : entries) object([&] { write_fields(entry); });
      });
    });
  }

  void write_signature(const HostEntry& entry, const Signature& signature) {
    object([&] {
      field("format", "tirc-signature");
      field("version", kSignatureVersion);
      field("name", entry.name);
      write_parameters(entry, signature);
    });
  }

 private:
  void write_parameters(const HostEntry& entry, const Signature& signature) {
    if (!entry.members.empty())
      return array("members", [&] {
        for (size_t index = 0; index < entry.members.size(); ++index)
          object([&] { write_parameters(entry.members[index], signature.members[index]); });
      });
    if (!entry.keys.empty())
      fill((*at_)["keys"], [&] {
        for (const Key& key : entry.keys)
          std::visit([&](const auto& value) { field(key.name, value); }, key.value);
      });
    taken_.clear();
    for (const Parameter& each : signature.parameters) define(id_of(each), each.name);
    is_signature_ = true;
    field("parameters", signature.parameters);
    if (const std::string& request = entry.architectures[0].request; !request.empty())
      field("request", request);
  }

  template <class T>
  void field(const std::string& key, const T& value) {
    fill((*at_)[key], [&] { write(value); });
  }

  void fill(Json& place, FunctionRef<void()> write_it) {
    Json* const outer = std::exchange(at_, &place);
    write_it();
    at_ = outer;
  }

  // The next item of an array, or else the value that is being filled.
  Json& next() { return at_->is_array() ? at_->emplace_back() : *at_; }
  void object(FunctionRef<void()> fields) { fill(next() = Json::object(), fields); }
  void array(FunctionRef<void()> items) { fill(next() = Json::array(), items); }
  void array(const char* key, FunctionRef<void()> items) {
    fill((*at_)[key] = Json::array(), items);
  }

  // Parameters keep their names; what a plan defines gets a suffix where it would hide one.
  const std::string& define(uint64_t id, const std::string& name) {
    std::string unique = name;
    for (int copy = 2; !taken_.insert(unique).second; ++copy)
      unique = fmt::format("{}.{}", name, copy);
    return names_[id] = unique;
  }

  void name_parameters(const Plan& plan) {
    taken_.clear();
    for (const ir::Parameter& each : plan.parameters()) define(id_of(each), each.name);
  }

  static uint64_t id_of(const ir::Parameter& parameter) {
    return parameter.tensor ? parameter.tensor->id : parameter.scalar.id();
  }

  void write(bool value) { next() = value; }
  void write(int value) { next() = value; }
  void write(int64_t value) { next() = value; }
  void write(double value) { next() = value; }
  void write(const char* text) { next() = text; }
  void write(const std::string& text) { next() = text; }

  template <class Items>
    requires requires { typename Items::value_type; }
  void write(const Items& items) {
    array([&] {
      for (const auto& item : items) write(item);
    });
  }

  void write(const ir::Expr& expr) { next() = tree_of(expr); }

  Json tree_of(const ir::Expr& expr) const {
    if (const auto* integer = expr.as<ir::IntImm>()) {
      if (expr.type().is_unsigned()) return static_cast<uint64_t>(integer->value);
      return integer->value;
    }
    if (const auto* variable = expr.as<ir::Variable>()) return names_.at(variable->id);
    if (const auto* real = expr.as<ir::FloatImm>()) {  // As text, since JSON has no infinity.
      return Json::array({"constant", expr.type().name(), fmt::format("{}", real->value)});
    }
    const auto* call = expr.as<ir::Call>();
    // The cost model negates sizes, and a launcher need know only the usual operations.
    if (call->op == ir::Op::Neg && expr.type().is_integer())
      return Json::array({info(ir::Op::Sub).name, expr.type().name(), 0, tree_of(call->args[0])});
    Json tree = Json::array({info(call->op).name, expr.type().name()});
    for (const ir::Expr& operand : call->args) tree.push_back(tree_of(operand));
    return tree;
  }

  void write(const Parameter& parameter) {
    object([&] {
      field("name", names_.at(id_of(parameter)));
      field("kind", parameter.tensor ? "tensor" : parameter.is_size() ? "size" : "scalar");
      const ir::Type stored = parameter.tensor ? parameter.tensor->type : parameter.scalar.type();
      const bool is_declared = is_signature_ && parameter.declared_type.is_emulated();
      field("type", (is_declared ? parameter.declared_type : stored).name());
      if (parameter.is_size()) field("maximum", parameter.range().max);
      if (is_signature_ && parameter.inferred) field("inferred", true);
      if (!parameter.tensor) return;
      if (is_signature_) field("returned", parameter.role == ir::ParameterRole::Returned);
      ir::Exprs geometry = parameter.geometry;
      const auto middle = geometry.begin() + geometry.size() / 2;
      // Two 4-bit elements share a byte: the last extent and all strides but the last count bytes.
      if (is_declared && parameter.declared_type.bits() == 4 && !geometry.empty())
        for (auto each = middle - 1; each != geometry.end() - 1; ++each) *each = *each * 2;
      field("shape", ir::Exprs(geometry.begin(), middle));
      field("strides", ir::Exprs(middle, geometry.end()));
      field("alignment", parameter.alignment);
      field("used", parameter.used);
      field("written", parameter.written);
    });
  }

  void write_fields(const Entry& entry) {
    field("name", entry.name);
    name_parameters(entry.plans[0]);
    field("parameters", entry.signature.parameters);
    write_overlap_rules(entry.signature);
    field("plans", entry.plans);
  }

  void write_overlap_rules(const Signature& signature) {
    // In the order of TIRC_OVERLAP_...
    constexpr const char* kAllowed[] = {"never", "same_elements", "same_start"};
    array("overlaps", [&] {
      for (const OverlapRule& rule : signature.overlap_rules) {
        object([&] {
          field("written", names_.at(id_of(signature.parameters[rule.written])));
          field("other", names_.at(id_of(signature.parameters[rule.other])));
          field("allowed", kAllowed[rule.allowed]);
        });
      }
    });
  }

  void write(const Plan& plan) {
    name_parameters(plan);
    plan_ = &plan;
    object([&] {
      field("architecture", plan.architecture->target.name);
      field("kernels", plan.kernels);
      field("workspace_bytes", plan.workspace_bytes);
      field("steps", plan.steps);
    });
  }

  void write(const Kernel& kernel) {
    object([&] {
      field("symbol", kernel.symbol);
      field("block", kernel.block);
      field("cluster", kernel.cluster);
      field("persistent", (kernel.flags & TIRC_KERNEL_PERSISTENT) != 0);
      field("cooperative", (kernel.flags & TIRC_KERNEL_COOPERATIVE) != 0);
      field("dependent", (kernel.flags & TIRC_KERNEL_DEPENDENT) != 0);
      if (kernel.assumed_sms > 0) field("assumed_sms", kernel.assumed_sms);
    });
  }

  void write(const Pointer& pointer) {
    object([&] {
      field("kind", "pointer");
      field("base", names_.at(pointer.storage->id));
      field("byte_offset", pointer.byte_offset);
    });
  }

  void write(const Argument& argument) {
    const auto* value = std::get_if<ir::Expr>(&argument);
    if (value == nullptr) return write(std::get<Pointer>(argument));
    object([&] {
      const bool is_map = value->type() == ir::kTensorMap;
      field("kind", is_map ? "tensor_map" : "scalar");
      if (!is_map) field("type", value->type().name());
      field("value", *value);
    });
  }

  void write(const Step& step) {
    object([&] { std::visit([&](const auto& each) { write_fields(each); }, step.action); });
  }

  void write_fields(const ir::Let& let) {
    field("step", "let");
    field("name", define(let.var.id(), let.var.name()));
    field("type", let.var.type().name());
    field("value", let.value);
  }

  void write_fields(const Variable& variable) {
    write_fields(ir::Let{variable.var, ir::constant(variable.var.type(), 0)});
  }

  void write_fields(const Assignment& assignment) {
    field("step", "set");
    field("name", names_.at(assignment.var.id()));
    field("value", assignment.value);
  }

  void write_fields(const Repetition& loop) {
    field("step", "while");
    field("condition", loop.condition);
    field("steps", loop.steps);
  }

  void write_fields(const ir::Assert& assertion) {
    field("step", "assert");
    field("condition", assertion.condition);
    field("message", assertion.message);
  }

  void write_fields(const Branch& branch) {
    field("step", "if");
    field("condition", branch.condition);
    field("then", branch.then_steps);
    field("else", branch.else_steps);
  }

  void write_fields(const Loop& loop) {
    field("step", "for");
    field("name", define(loop.var.id(), loop.var.name()));
    field("type", loop.var.type().name());
    field("extent", loop.extent);
    field("steps", loop.steps);
  }

  void write_fields(const Temporary& temporary) {
    field("step", "temporary");
    field("name", define(temporary.storage->id, temporary.storage->name));
    field("offset", temporary.offset);
    field("bytes", temporary.bytes);
  }

  void write_fields(const TensorMap& map) {
    field("step", map.pixels ? "im2col_map" : "tensor_map");
    field("name", define(map.var.id(), map.var.name()));
    field("data_type", map.data_type);
    field("address", map.address);
    field("extents", map.extents);
    field("byte_strides", ir::Exprs(map.strides.begin() + 1, map.strides.end()));
    if (map.pixels) {
      field("lower_corner", std::vector<int64_t>(2, map.lower_corner));
      field("upper_corner", std::vector<int64_t>(2, map.upper_corner));
      field("channels", map.box[0]);
      field("pixels", map.pixels);
    } else {
      field("box", map.box);
    }
    field("element_strides", map.element_strides);
    field("interleave", 0);
    field("swizzle", map.swizzle);
    field("l2_promotion", map.l2_promotion);
    field("oob_fill", 0);
  }

  void write_fields(const Launch& launch) {
    field("step", "launch");
    field("kernel", plan_->kernels[launch.kernel].symbol);
    field("grid", launch.grid);
    field("shared_bytes", launch.shared_bytes);
    field("arguments", launch.arguments);
  }

  Json root_;
  Json* at_ = &root_;
  const Plan* plan_ = nullptr;
  bool is_signature_ = false;
  std::unordered_map<uint64_t, std::string> names_;  // Of variables and storages.
  std::set<std::string> taken_;
};

}  // namespace
}  // namespace host

std::string emit_manifest(std::span<const HostEntry> entries) {
  std::vector<host::ManifestWriter::Entry> planned;
  for (const HostEntry& entry : entries) {
    const std::vector<host::Plan> plans = host::make_plans(entry);
    planned.push_back({entry.name, plans, host::make_signature(plans)});
  }
  host::ManifestWriter writer;
  writer.write_manifest(planned);
  return writer.text(2) + "\n";
}

std::string emit_signature(const HostEntry& entry) {
  const host::Signature signature = host::make_signature(entry);
  host::ManifestWriter writer;
  writer.write_signature(entry, signature);
  return writer.text(-1);
}

}  // namespace tirc::codegen
