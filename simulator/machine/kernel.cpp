#include "simulator/machine/kernel.h"

#include <algorithm>

#include "simulator/checks/unwritten_registers.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/scope.h"

namespace tirc::simulator {
namespace {

constexpr int kMaxCallDepth = 16;
constexpr size_t kMaxInstructions = 1 << 22;
constexpr uint64_t kMaxLocalBytes = 512 * 1024;

void collect_names(const Term& term, std::vector<std::string>& names) {
  if (term.kind == Term::Kind::Name && !term.name.starts_with('%')) names.push_back(term.name);
  for (const Term& item : term.items) collect_names(item, names);
}

int most_registers(const Function& function) {
  constexpr uint64_t kPerMultiprocessor = 65536, kMostPerThread = 256;
  if (function.max_registers)
    return static_cast<int>(round_up(function.max_registers, kRegisterStep));
  if (function.min_blocks == 0) return 0;
  const uint64_t threads = round_up(function.max_threads, kWarpSize) * function.min_blocks;
  return static_cast<int>(std::min(kPerMultiprocessor / threads, kMostPerThread)) / kRegisterStep *
         kRegisterStep;
}

// What ptxas gives a kernel that uses setmaxnreg: all that the launch bounds allow, but no more
// than any warp asks for.
int starting_registers(const Kernel& kernel) {
  int raised = 0;
  for (const Instruction& each : kernel.instructions)
    raised = std::max(raised, each.raised_registers);
  const int most = most_registers(*kernel.syntax);
  return raised > 0 ? std::min(most, raised) : most;
}

class KernelBuilder {
 public:
  KernelBuilder(const Module& module, const std::string& name)
      : module_(module),
        kernel_{.name = name, .module = &module, .syntax = &module.syntax.functions.at(name)},
        globals_(kernel_, nullptr) {}

  Kernel build() {
    place_static_shared(kernel_.syntax->body);
    declare_module_variables();
    declare_parameters();
    add_scope(kernel_.syntax->body, globals_, {});
    kernel_.instructions.push_back({.flow = Flow::Exit, .opcode = "exit"});
    for (Instruction& instruction : kernel_.instructions) {
      for (uint32_t& target : instruction.targets) target = label_positions_[target];
    }
    rank_for_reconvergence(kernel_.instructions);
    trace_pointers(kernel_);
    kernel_.unwritten_read = find_unwritten_read(kernel_);
    kernel_.starting_registers = starting_registers(kernel_);
    return std::move(kernel_);
  }

 private:
  // The call that is being inlined, if any.
  struct Frame {
    int depth = 0;
    uint32_t return_label = 0;
    uint64_t local_end = 0;
    Location location;
  };

  const Function* find_definition(const std::string& name) const {
    const auto found = module_.syntax.functions.find(name);
    const bool defined = found != module_.syntax.functions.end() && found->second.is_defined;
    return defined ? &found->second : nullptr;
  }

  void place_if_shared(const Variable& variable) {
    if (variable.space != Space::Shared || variable.bytes == 0) return;
    const uint64_t offset = round_up(kernel_.dynamic_shared_base, variable.alignment);
    if (!shared_addresses_.emplace(&variable, offset).second) return;
    kernel_.static_shared.push_back({variable.name, offset, variable.bytes});
    kernel_.dynamic_shared_base = offset + variable.bytes;
  }

  // Dynamic shared memory comes after every static variable that the kernel can reach.
  void place_static_shared(const std::vector<Statement>& body) {
    std::vector<std::string> names;
    for (const Statement& statement : body) {
      for (const Variable& variable : statement.variables) place_if_shared(variable);
      for (const Term& operand : statement.operands) collect_names(operand, names);
      place_static_shared(statement.body);
    }
    for (const std::string& name : names) {
      for (const Variable& variable : module_.syntax.variables) {
        if (variable.name == name) place_if_shared(variable);
      }
      const Function* callee = find_definition(name);
      if (callee && std::find(scanned_.begin(), scanned_.end(), callee) == scanned_.end()) {
        scanned_.push_back(callee);
        place_static_shared(callee->body);
      }
    }
  }

  Symbol shared_symbol(const Variable& variable) const {
    const auto placed = shared_addresses_.find(&variable);
    const bool is_static = placed != shared_addresses_.end();
    return {Space::Shared, constant(is_static ? placed->second : kernel_.dynamic_shared_base)};
  }

  void declare_module_variables() {
    for (const Variable& variable : module_.syntax.variables) {
      if (variable.space != Space::Shared || variable.bytes != 0) continue;
      kernel_.dynamic_shared_base = round_up(kernel_.dynamic_shared_base, variable.alignment);
    }
    for (const Variable& variable : module_.syntax.variables) {
      if (variable.space == Space::Shared) {
        globals_.declare(variable.name, shared_symbol(variable));
        continue;
      }
      const uint64_t base = variable.space == Space::Global ? module_.memory.address() : 0;
      const uint64_t offset = module_.variables.at(variable.name).offset;
      globals_.declare(variable.name, {variable.space, constant(base + offset)});
    }
  }

  void declare_parameters() {
    for (const Variable& parameter : kernel_.syntax->parameters) {
      const uint64_t offset = round_up(kernel_.parameter_bytes, parameter.alignment);
      const auto& names = kernel_.syntax->parameter_names;
      const auto named = names.find(kernel_.parameters.size());
      kernel_.parameters.push_back(
          {named == names.end() ? parameter.name : named->second, offset, parameter.bytes});
      kernel_.parameter_bytes = offset + parameter.bytes;
      globals_.declare(parameter.name, {Space::Parameter, constant(offset)});
    }
  }

  // The parameters of a call live in local memory, as local variables do.
  void declare(const Variable& variable, Scope& scope, Frame& frame) {
    if (variable.space == Space::Register) {
      scope.declare_register(variable);
    } else if (variable.space == Space::Shared) {
      scope.declare(variable.name, shared_symbol(variable));
    } else {
      const uint64_t offset = round_up(frame.local_end, variable.alignment);
      frame.local_end = offset + variable.bytes;
      if (frame.local_end > kMaxLocalBytes) throw PtxError("a thread has too much local memory");
      kernel_.local_bytes = std::max(kernel_.local_bytes, frame.local_end);
      scope.declare(variable.name, {Space::Local, constant(offset)});
    }
  }

  uint32_t new_label() {
    label_positions_.push_back(0);
    return label_positions_.size() - 1;
  }

  void declare_labels(const std::vector<Statement>& body, Scope& scope) {
    for (const Statement& statement : body) {
      if (statement.kind == Statement::Kind::Label) {
        scope.declare_labels(statement.name, {new_label()});
      }
    }
    for (const Statement& statement : body) {
      if (statement.kind != Statement::Kind::BranchTargets) continue;
      if (statement.operands.empty()) throw PtxError("a list of branch targets is empty");
      std::vector<uint32_t> labels;
      for (const Term& target : statement.operands) {
        labels.push_back(scope.find_labels(target.name)[0]);
      }
      scope.declare_labels(statement.name, labels);
    }
  }

  void add_scope(const std::vector<Statement>& body, Scope& parent, Frame frame) {
    Scope scope(kernel_, &parent);
    declare_labels(body, scope);
    for (const Statement& statement : body) {
      for (const Variable& variable : statement.variables) declare(variable, scope, frame);
      if (statement.kind == Statement::Kind::Scope) {
        add_scope(statement.body, scope, frame);
      } else if (statement.kind == Statement::Kind::Label) {
        label_positions_[scope.find_labels(statement.name)[0]] = kernel_.instructions.size();
      } else if (statement.kind == Statement::Kind::Instruction &&
                 !inline_call(statement, scope, frame)) {
        add_instruction(statement, scope, frame);
      }
    }
  }

  // Whether the statement was a call of a function that the module defines.
  bool inline_call(const Statement& statement, Scope& caller, const Frame& frame) {
    if (statement.name != "call" && statement.name != "call.uni") return false;
    const Call call = read_call(statement);
    const Function* callee = find_definition(call.name);
    if (!callee || !statement.guard.name.empty()) return false;
    if (frame.depth == kMaxCallDepth) throw PtxError("calls of '" + call.name + "' nest too deep");
    Scope scope(kernel_, &globals_);
    const auto bind = [&](const std::vector<Variable>& formals, const std::vector<Term>& actuals) {
      if (formals.size() != actuals.size()) throw PtxError("a bad call of '" + call.name + "'");
      for (size_t i = 0; i < formals.size(); ++i) {
        scope.declare(formals[i].name, caller.find(actuals[i].name));
      }
    };
    bind(callee->results, call.results);
    bind(callee->parameters, call.arguments);
    const Frame inner{frame.depth + 1, new_label(), frame.local_end,
                      statement.location.line ? statement.location : frame.location};
    add_scope(callee->body, scope, inner);
    label_positions_[inner.return_label] = kernel_.instructions.size();
    return true;
  }

  void add_instruction(const Statement& statement, Scope& scope, const Frame& frame) {
    if (kernel_.instructions.size() == kMaxInstructions) throw PtxError("the kernel is too long");
    Instruction instruction = decode_instruction(statement, scope);
    if (frame.depth > 0 && statement.name.starts_with("ret")) {
      instruction.flow = Flow::Branch;
      instruction.targets = {frame.return_label};
    }
    Location& location = instruction.location;
    if (location.line == 0)
      location = {location.ptx_line, frame.location.file, frame.location.line};
    const auto& buffers = kernel_.syntax->shared_buffers;
    if (const auto found = buffers.find(location.buffer); found != buffers.end()) {
      instruction.buffer = &found->second;
    }
    kernel_.instructions.push_back(std::move(instruction));
  }

  const Module& module_;
  Kernel kernel_;
  Scope globals_;
  std::map<const Variable*, uint64_t> shared_addresses_;
  std::vector<const Function*> scanned_;
  std::vector<uint32_t> label_positions_;
};

}  // namespace

Kernel build_kernel(const Module& module, const std::string& name) {
  const auto found = module.syntax.functions.find(name);
  if (found == module.syntax.functions.end() || !found->second.is_kernel) {
    throw PtxError("the PTX has no kernel '" + name + "'");
  }
  return KernelBuilder(module, name).build();
}

}  // namespace tirc::simulator
