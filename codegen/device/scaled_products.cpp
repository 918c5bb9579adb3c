// ptxas 13.0 moves a scale onto the factor that several products share, and may then give another
// product of that factor the same scale. Here it computes the third sum as `(a << 4) * z + w`:
//
//   ((a * x) << 4) + u        ((a * y) << 4) + v        ((a * z) << 2) + w
//
// It does not see through a prmt, so one follows each product of two registers that is scaled,
// directly or as part of a sum. Only the PTX shows them all: instruction selection makes some.
#include "codegen/device/scaled_products.h"

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace tirc::codegen::device {
namespace {

using llvm::StringRef;

struct Instruction {
  explicit Instruction(StringRef line) {
    const auto [name, rest] = line.trim().split(' ');
    opcode = name;
    for (const StringRef operand : llvm::split(rest.rtrim(';'), ','))
      operands.push_back(operand.trim());
  }

  llvm::ArrayRef<StringRef> operands_from(size_t first) const {
    return llvm::ArrayRef(operands).drop_front(std::min(first, operands.size()));
  }

  bool is_any_of(std::initializer_list<StringRef> prefixes) const {
    return llvm::any_of(prefixes, [&](StringRef prefix) { return opcode.starts_with(prefix); });
  }

  bool multiplies() const {
    return operands.size() >= 3 &&
           is_any_of({"mul.lo.s32", "mul.lo.u32", "mad.lo.s32", "mad.lo.u32", "mul.wide.s16",
                      "mul.wide.u16", "mad.wide.s16", "mad.wide.u16"});
  }

  bool multiplies_registers() const {
    return multiplies() && llvm::all_of(llvm::ArrayRef(operands).take_front(3),
                                        [](StringRef each) { return each.starts_with("%r"); });
  }

  // A factor in a register may be a constant once ptxas has unrolled a loop.
  llvm::ArrayRef<StringRef> scaled() const {
    const size_t count = multiplies() ? 2 : opcode == "shl.b32" ? 1 : 0;
    return operands_from(1).take_front(count);
  }

  llvm::ArrayRef<StringRef> terms() const {
    const bool adds =
        is_any_of({"add.s32", "sub.s32", "neg.s32", "not.b32", "or.b32", "xor.b32", "mov.b32"});
    return operands_from(adds ? 1 : multiplies() ? 3 : operands.size());
  }

  StringRef opcode;
  llvm::SmallVector<StringRef, 4> operands;  // The first is the result.
};

// Each kernel numbers its registers anew.
void append_kernel(llvm::ArrayRef<StringRef> lines, std::string& result) {
  const std::vector<Instruction> instructions(lines.begin(), lines.end());
  llvm::SetVector<StringRef> scaled;
  llvm::StringMap<std::vector<StringRef>> terms;
  for (const Instruction& each : instructions) {
    scaled.insert_range(each.scaled());
    for (const StringRef term : each.terms()) terms[each.operands[0]].push_back(term);
  }
  for (size_t next = 0; next < scaled.size(); ++next)
    scaled.insert_range(terms.lookup(scaled[next]));
  for (const auto& [line, instruction] : llvm::zip(lines, instructions)) {
    result.append(line).push_back('\n');
    if (instruction.multiplies_registers() && scaled.contains(instruction.operands[0]))
      result += fmt::format("\tprmt.b32 \t{0}, {0}, 0, 0x3210U;\n", instruction.operands[0].str());
  }
}

}  // namespace

std::string with_scaled_products_hidden(std::string_view ptx) {
  std::string result;
  std::vector<StringRef> lines;
  for (const StringRef line : llvm::split(StringRef(ptx).rtrim(), '\n')) {
    if (line.starts_with(".visible .entry ")) append_kernel(std::exchange(lines, {}), result);
    lines.push_back(line);
  }
  append_kernel(lines, result);
  return result;
}

}  // namespace tirc::codegen::device
