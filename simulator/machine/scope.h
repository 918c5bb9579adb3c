// What the names in a kernel mean.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {

struct Symbol {
  Space space = Space::Register;
  Operand operand;  // The register, or the variable's address as a constant.
};

class Scope {
 public:
  Scope(Kernel& kernel, Scope* parent) : kernel_(kernel), parent_(parent) {}

  void declare(const std::string& name, const Symbol& symbol) { symbols_[name] = symbol; }
  void declare_register(const Variable& variable);
  void declare_labels(const std::string& name, std::vector<uint32_t> labels);

  // These throw PtxError for an unknown name.
  Symbol find(const std::string& name);
  // One label, or those of a .branchtargets list.
  const std::vector<uint32_t>& find_labels(const std::string& name) const;

 private:
  Symbol add_register(const std::string& name, int bits);

  Kernel& kernel_;
  Scope* parent_;
  std::unordered_map<std::string, Symbol> symbols_;
  std::unordered_map<std::string, int> family_bits_;
  std::unordered_map<std::string, std::vector<uint32_t>> labels_;
};

}  // namespace tirc::simulator
