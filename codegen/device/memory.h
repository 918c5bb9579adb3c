// Where each storage of a kernel lies, and the loads and stores that reach it.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ir/local_arrays.h"

namespace tirc::codegen::device {

class Emitter;

inline constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

// A local storage whose indices are all constant is a row of cells, each one GPU register: two
// float16 share a cell, and each starts at zero. Any other, and any that foreign code points into,
// is an array in the thread's stack frame, which zero-local-arrays has cleared if need be.
class Memory {
 public:
  Memory(Emitter& emitter, const ir::Stmt& body);

  void bind_tensor(const ir::Storage& storage, llvm::Value* pointer);
  void allocate(const ir::Allocate& allocation);
  bool is_in_registers(const ir::Storage& storage) const;
  // Stack space that lasts for the whole kernel.
  llvm::AllocaInst* reserve(llvm::Type* type);

  // Each accesses the memory `skip` bytes past the element that `indices` name.
  llvm::Value* load(const ir::View& view, const ir::Exprs& indices, ir::Type type, int skip = 0);
  void store(const ir::View& view, const ir::Exprs& indices, ir::Type type, llvm::Value* value,
             int skip = 0);
  // In the storage's own address space.
  llvm::Value* pointer(const ir::Address& address, int skip = 0);
  // The same as a pointer, and a constant number of bytes to add to it.
  std::pair<llvm::Value*, int64_t> pointer_and_offset(const ir::Address& address);
  // Computes the address of the next access to this element ahead of the branch that guards it,
  // where it can share its arithmetic with the accesses that follow.
  void locate_ahead(const ir::View& view, const ir::Exprs& indices);
  // Records in the line information that `instruction` accesses `view`, and gives it back.
  llvm::Instruction* accessing(const ir::View& view, llvm::Instruction* instruction);

 private:
  // Remembering its value within a block spares LLVM most of the work of promoting it.
  struct Cell {
    llvm::AllocaInst* slot = nullptr;
    llvm::Value* value = nullptr;
    llvm::BasicBlock* block = nullptr;

    llvm::Value* read(llvm::IRBuilder<>& builder);
    void write(llvm::IRBuilder<>& builder, llvm::Value* next);
  };

  struct Place {
    llvm::Value* base = nullptr;
    int64_t offset = 0;  // In bytes. Added last, so that it becomes an immediate.
    int shared_id = 0;
    std::vector<Cell> cells;
    int cell_bytes = 0;
  };

  struct Located {
    ir::Address address;
    std::pair<llvm::Value*, int64_t> place;
  };

  Place& place_of(const ir::View& view);
  Place allocate_shared(const ir::Allocate& allocation);
  Place allocate_local(const ir::Storage& storage);
  llvm::Value* read_cells(Place& place, int64_t offset, ir::Type type);
  void write_cells(Place& place, int64_t offset, ir::Type type, llvm::Value* value);

  Emitter& emitter_;
  llvm::IRBuilder<>& builder_;
  std::optional<Located> ahead_;
  std::unordered_map<uint64_t, Place> places_;  // By the storage's id.
  std::unordered_set<uint64_t> arrays_;
};

}  // namespace tirc::codegen::device
