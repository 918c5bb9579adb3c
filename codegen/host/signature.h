// An entry's C interface: what all of its architectures agree on, or need between them.
#pragma once

#include "codegen/host/plan.h"
#include "ir/arith/analyzer.h"

namespace tirc::codegen::host {

struct Parameter : ir::Parameter {
  std::string c_name;  // A valid and unique identifier.
  // Null if it is a tensor. Sizes are int64, and floats narrower than float32 travel as that.
  std::optional<ir::Type> c_type;
  // A tensor's extents and then its strides, as sizes; and where they start in the whole geometry.
  ir::Exprs geometry;
  int first_extent = 0;

  bool inferred = false;         // NAME_dl finds it in the tensors.
  bool sizes_workspace = false;  // NAME_workspace_bytes takes it.
  std::vector<Key> choices;      // Of a family's key: its different values.

  bool is_text() const { return !choices.empty() && scalar.type() == ir::kPointer; }
  bool is_size() const { return role == ir::ParameterRole::Size; }
  bool is_address() const { return tensor || scalar.type() == ir::kPointer; }
  // The values that a call may give an integer.
  ir::Interval range() const;
};

// The geometry holds `scale * size + rest` at `slot`.
struct Equation {
  int slot = 0;
  ir::Expr scale;
  ir::Expr rest;
};

// How NAME_dl finds a size: from the first equation whose tensor was passed.
struct Inference {
  int parameter = 0;
  std::vector<Equation> equations;  // They name only arguments and sizes found earlier.
  bool needed = true;  // Otherwise it only shapes unused tensors, and is 0 where they are null.
};

// How a written tensor may overlap another. Both are indices of parameters.
struct OverlapRule {
  int written = 0;
  int other = 0;
  int allowed = 0;  // TIRC_OVERLAP_...
};

// Its expressions use the variables of the first plan.
struct Signature {
  std::vector<Parameter> parameters;
  int geometry_size = 0;
  std::vector<Inference> inferences;
  std::vector<OverlapRule> overlap_rules;
  // A family's own signature has only parameters: its members', and then the keys.
  std::vector<Signature> members;
};

Signature make_signature(const std::vector<Plan>& plans);
Signature make_signature(const HostEntry& entry);
const Location& location_of(const HostEntry& entry);

// The functions that an object exports.
enum class Export {
  Call,
  Dlpack,
  WorkspaceBytes,
  CallWithWorkspace,
  LastError,
  Preload,
  Packed,
  DlpackPacked,
  Signature,
  SetDevice,
  TvmFfi,
};

std::string symbol_of(std::string_view entry, Export function);
// Whether `function` takes `parameter` as a C parameter of its own.
bool takes(Export function, const Parameter& parameter);

}  // namespace tirc::codegen::host
