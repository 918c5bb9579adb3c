#include "codegen/device/memory.h"

#include <llvm/IR/Module.h>
#include <utility>

#include "codegen/device/emitter.h"
#include "ir/visitor.h"

namespace tirc::codegen::device {
namespace {

using llvm::Value;

constexpr int kWidestAccess = 16;

llvm::Align alignment_of(const ir::View& view, ir::Type type) {
  const int bytes = view.space() == ir::Space::Local ? type.element().bytes() : type.bytes();
  return llvm::commonAlignment(llvm::Align(kWidestAccess), bytes);
}

// Takes the constant terms out of a sum, and gives their total. A 32-bit index is below 2^30, so
// taking less than that out of it cannot make it wrap.
int64_t peel_constant(Value*& index) {
  int64_t total = 0;
  while (const auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(index)) {
    const auto* term = llvm::dyn_cast<llvm::ConstantInt>(sum->getOperand(1));
    const bool adds = sum->getOpcode() == llvm::Instruction::Add;
    if (!term || (!adds && sum->getOpcode() != llvm::Instruction::Sub)) break;
    if (term->getBitWidth() < 32 || !term->getValue().isSignedIntN(31)) break;
    const int64_t next = total + (adds ? term->getSExtValue() : -term->getSExtValue());
    if (!llvm::isInt<31>(next)) break;
    total = next;
    index = sum->getOperand(0);
  }
  return total;
}

}  // namespace

Value* Memory::Cell::read(llvm::IRBuilder<>& builder) {
  if (block != builder.GetInsertBlock()) value = builder.CreateLoad(slot->getAllocatedType(), slot);
  block = builder.GetInsertBlock();
  return value;
}

void Memory::Cell::write(llvm::IRBuilder<>& builder, Value* next) {
  builder.CreateStore(next, slot);
  value = next;
  block = builder.GetInsertBlock();
}

Memory::Memory(Emitter& emitter, const ir::Stmt& body)
    : emitter_(emitter), builder_(emitter.builder()), arrays_(ir::locals_in_memory(body)) {}

void Memory::bind_tensor(const ir::Storage& storage, Value* pointer) {
  places_[storage->id] = {.base = pointer};
}

void Memory::allocate(const ir::Allocate& allocation) {
  const ir::Storage& storage = allocation.storage;
  TIRC_CHECK(storage->space == ir::Space::Shared || storage->space == ir::Space::Local,
             "{} cannot be allocated in a lowered kernel", storage->name);
  places_[storage->id] =
      storage->space == ir::Space::Shared ? allocate_shared(allocation) : allocate_local(storage);
}

Memory::Place Memory::allocate_shared(const ir::Allocate& allocation) {
  const ir::Storage& storage = allocation.storage;
  TIRC_CHECK(allocation.byte_offset, "{} has no place in shared memory", storage->name);
  constexpr const char* kName = "tirc_shared";
  llvm::GlobalVariable* shared = emitter_.module().getNamedGlobal(kName);
  if (!shared) {
    shared =
        new llvm::GlobalVariable(emitter_.module(), llvm::ArrayType::get(builder_.getInt8Ty(), 0),
                                 false, llvm::GlobalValue::ExternalLinkage, nullptr, kName, nullptr,
                                 llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    shared->setAlignment(llvm::Align(1024));
  }
  const std::optional<int64_t> offset = ir::as_int(allocation.byte_offset);
  Place place{.base = shared, .offset = offset.value_or(0)};
  if (!offset)
    place.base = builder_.CreatePtrAdd(shared, emitter_.emit_int32(allocation.byte_offset));
  // Bounds that are known only at run time are described as the widest that they could be.
  const int64_t rest = emitter_.target().limits.max_shared_memory_per_block - place.offset;
  place.shared_id = emitter_.annotations().name_shared(
      place.offset, offset ? constant_bytes(storage).value_or(rest) : rest, storage->name);
  return place;
}

Memory::Place Memory::allocate_local(const ir::Storage& storage) {
  const std::optional<int64_t> bytes = constant_bytes(storage);
  if (!bytes) {
    throw CompileError(emitter_.location(),
                       fmt::format("the local buffer '{}' needs a constant size", storage->name));
  }
  Place place;
  if (!is_in_registers(storage)) {
    llvm::AllocaInst* array = reserve(llvm::ArrayType::get(builder_.getInt8Ty(), *bytes));
    array->setAlignment(llvm::Align(kWidestAccess));
    place.base = array;
    return place;
  }
  ir::Type cell = storage->type.element();
  if (cell.bytes() < 4 && *bytes > cell.bytes() && !cell.is_bool()) cell = ir::kUInt32;
  place.cell_bytes = cell.bytes();
  llvm::Type* type = emitter_.stored_type(cell);
  for (int64_t offset = 0; offset < *bytes; offset += cell.bytes()) {
    place.cells.push_back({.slot = reserve(type)});
    place.cells.back().write(builder_, llvm::Constant::getNullValue(type));
  }
  return place;
}

llvm::AllocaInst* Memory::reserve(llvm::Type* type) {
  llvm::BasicBlock& entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
  return new llvm::AllocaInst(type, 0, "", entry.begin());
}

bool Memory::is_in_registers(const ir::Storage& storage) const {
  return storage->space == ir::Space::Local && !arrays_.contains(storage->id);
}

Memory::Place& Memory::place_of(const ir::View& view) {
  const auto found = places_.find(view.storage->id);
  TIRC_CHECK(found != places_.end(), "{} is not allocated", view.name());
  return found->second;
}

void Memory::locate_ahead(const ir::View& view, const ir::Exprs& indices) {
  ahead_.reset();
  if (indices[0].as<ir::Call>() && ir::is_pure(indices[0]) && !is_in_registers(view.storage))
    ahead_ = {{view, indices}, pointer_and_offset({view, indices})};
}

std::pair<Value*, int64_t> Memory::pointer_and_offset(const ir::Address& address) {
  if (ahead_ && ahead_->address.indices[0].same_as(address.indices[0]) &&
      ir::equal(ahead_->address.view, address.view))
    return std::exchange(ahead_, std::nullopt).value().place;
  const Place& place = place_of(address.view);
  TIRC_CHECK(place.base, "{} lies in registers and has no address", address.view.name());
  Value* pointer = place.base;
  int64_t offset = place.offset;
  if (const std::optional<int64_t> constant = constant_offset(address.view, address.indices)) {
    offset += *constant;
  } else {
    const ir::Expr& element = address.indices[0];
    const int bytes = address.view.type.bytes();
    Value* index = emitter_.emit(element);
    if (element.type().bits() < 32) index = emitter_.convert(index, element.type(), ir::kInt32);
    offset += peel_constant(index) * bytes;
    pointer = builder_.CreateGEP(llvm::ArrayType::get(builder_.getInt8Ty(), bytes), pointer, index);
  }
  return {pointer, offset};
}

Value* Memory::pointer(const ir::Address& address, int skip) {
  const auto [base, offset] = pointer_and_offset(address);
  return offset + skip == 0 ? base : builder_.CreatePtrAdd(base, builder_.getInt64(offset + skip));
}

llvm::Instruction* Memory::accessing(const ir::View& view, llvm::Instruction* instruction) {
  if (const int id = place_of(view).shared_id) {
    instruction->setDebugLoc(emitter_.annotations().locate(emitter_.location(), id));
    if (!llvm::isa<llvm::StoreInst>(instruction) && !llvm::isa<llvm::CallInst>(instruction))
      emitter_.annotations().note_load(*instruction->getDebugLoc());
  }
  return instruction;
}

Value* Memory::load(const ir::View& view, const ir::Exprs& indices, ir::Type type, int skip) {
  if (is_in_registers(view.storage)) {
    return read_cells(place_of(view), constant_offset(view, indices).value() + skip, type);
  }
  llvm::LoadInst* load = builder_.CreateAlignedLoad(
      emitter_.stored_type(type), pointer({view, indices}, skip), alignment_of(view, type));
  return emitter_.from_stored(accessing(view, load), type);
}

void Memory::store(const ir::View& view, const ir::Exprs& indices, ir::Type type, Value* value,
                   int skip) {
  if (is_in_registers(view.storage)) {
    write_cells(place_of(view), constant_offset(view, indices).value() + skip, type, value);
    return;
  }
  Value* address = pointer({view, indices}, skip);
  accessing(view, builder_.CreateAlignedStore(emitter_.to_stored(value), address,
                                              alignment_of(view, type)));
}

Value* Memory::read_cells(Place& place, int64_t offset, ir::Type type) {
  const int cell = place.cell_bytes;
  TIRC_CHECK(offset + type.bytes() <= place.cells.size() * cell, "a read past a local buffer");
  Values pieces;
  if (offset % cell == 0 && type.bytes() % cell == 0) {
    for (int i = 0; i < type.bytes() / cell; ++i) {
      pieces.push_back(place.cells[offset / cell + i].read(builder_));
    }
    return emitter_.from_stored(emitter_.join(pieces, emitter_.stored_type(type)), type);
  }
  if (type.lanes > 1) {
    for (int i = 0; i < type.lanes; ++i) {
      pieces.push_back(read_cells(place, offset + i * type.element().bytes(), type.element()));
    }
    return emitter_.make_vector(type, pieces);
  }
  const ir::Type whole = type.with_lanes(cell / type.bytes());
  return emitter_.lane(read_cells(place, offset - offset % cell, whole), whole,
                       offset % cell / type.bytes());
}

void Memory::write_cells(Place& place, int64_t offset, ir::Type type, Value* value) {
  const int cell = place.cell_bytes;
  TIRC_CHECK(offset + type.bytes() <= place.cells.size() * cell, "a write past a local buffer");
  if (offset % cell == 0 && type.bytes() % cell == 0) {
    int64_t next = offset / cell;
    for (Value* piece :
         emitter_.split(emitter_.to_stored(value), place.cells[0].slot->getAllocatedType())) {
      place.cells[next++].write(builder_, piece);
    }
  } else if (type.lanes > 1) {
    for (int i = 0; i < type.lanes; ++i) {
      write_cells(place, offset + i * type.element().bytes(), type.element(),
                  emitter_.lane(value, type, i));
    }
  } else {
    const ir::Type whole = type.with_lanes(cell / type.bytes());
    const int64_t start = offset - offset % cell;
    Values lanes = emitter_.split(read_cells(place, start, whole), emitter_.stored_type(type));
    lanes[offset % cell / type.bytes()] = emitter_.to_stored(value);
    write_cells(place, start, whole, emitter_.join(lanes, emitter_.stored_type(whole)));
  }
}

}  // namespace tirc::codegen::device
