#include "simulator/machine/scope.h"

namespace tirc::simulator {

Symbol Scope::add_register(const std::string& name, int bits) {
  kernel_.register_names.push_back(name);
  return symbols_[name] = {Space::Register, {kernel_.register_count++, bits}};
}

void Scope::declare_register(const Variable& variable) {
  const int bits = variable.type.bits * variable.type.count;
  if (variable.is_family) {
    family_bits_[variable.name] = bits;
  } else {
    add_register(variable.name, bits);
  }
}

void Scope::declare_labels(const std::string& name, std::vector<uint32_t> labels) {
  labels_[name] = std::move(labels);
}

Symbol Scope::find(const std::string& name) {
  if (const auto found = symbols_.find(name); found != symbols_.end()) return found->second;
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (const auto family = family_bits_.find(stem); family != family_bits_.end() && stem != name) {
    return add_register(name, family->second);
  }
  if (parent_) return parent_->find(name);
  std::optional<SpecialRegister> special = find_special_register(name);
  if (!special) throw PtxError("'" + name + "' is unknown");
  const Symbol symbol = add_register(name, 32);
  special->index = symbol.operand.index;
  kernel_.special_registers.push_back(*special);
  return symbol;
}

const std::vector<uint32_t>& Scope::find_labels(const std::string& name) const {
  if (const auto found = labels_.find(name); found != labels_.end()) return found->second;
  if (!parent_) throw PtxError("the label '" + name + "' is unknown");
  return parent_->find_labels(name);
}

}  // namespace tirc::simulator
