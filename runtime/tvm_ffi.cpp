// Calls in the TVM-FFI convention. Its C ABI is stable, so the little that is needed is declared
// here, and its library is looked for only once it has made a call.
#include <alloca.h>
#include <dlfcn.h>

#include <atomic>
#include <cstring>

#include "runtime/arguments.h"
#include "runtime/dlpack.h"
#include "runtime/error.h"
#include "runtime/loader.h"

namespace tirc::runtime {
namespace {

enum class TypeIndex : int32_t {
  None = 0,
  Int = 1,
  Bool = 2,
  Float = 3,
  OpaquePointer = 4,
  DataType = 5,
  TensorPointer = 7,
  RawString = 8,
  SmallString = 11,
  StringObject = 65,
  TensorObject = 70,
};

// TVMFFIAny.
struct Any {
  TypeIndex type;
  uint32_t small_length;
  union {
    int64_t integer;
    double real;
    char* pointer;
    DLDataType data_type;
    char small[8];
  };
};

constexpr size_t kObjectHeaderBytes = 24;  // TVMFFIObject; the contents follow it.

// A function of TVM-FFI's library.
template <class Function>
class Import {
 public:
  explicit constexpr Import(const char* symbol) : symbol_(symbol) {}

  Function* find() {
    void* address = address_.load(std::memory_order_relaxed);
    if (address == nullptr) address_.store(address = look_up(), std::memory_order_relaxed);
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* look_up() const {
    if (void* address = dlsym(RTLD_DEFAULT, symbol_)) return address;
    void* loaded_locally = dlopen("libtvm_ffi.so", RTLD_LAZY | RTLD_NOLOAD);
    return loaded_locally != nullptr ? dlsym(loaded_locally, symbol_) : nullptr;
  }

  const char* symbol_;
  std::atomic<void*> address_ = nullptr;
};

constinit Import<void*(int32_t device_type, int32_t device_id)> get_stream("TVMFFIEnvGetStream");
constinit Import<void(const char* kind, const char* message)> set_error(
    "TVMFFIErrorSetRaisedFromCStr");

// Raises this thread's last error as a Python exception of that `kind`.
int raise_error(const char* kind) {
  if (auto* set = set_error.find()) set(kind, tirc_last_error());
  return -1;
}

// What a tirc_value points to, where the caller's argument does not have that form.
union Room {
  TypeName text;
  DLTensor tensor;
};

DLTensor bare_address(void* address) {
  int ordinal = 0;
  static_cast<void>(current_device().current_ordinal(&ordinal));  // The call asks again.
  return {.data = address, .device = {kDLCUDA, ordinal}, .dtype = {kDLOpaqueHandle, 64, 1}};
}

bool read_tensor(const Any& any, bool takes_address, Room& room, tirc_value& value) {
  if (takes_address && (any.type == TypeIndex::OpaquePointer || any.type == TypeIndex::Int)) {
    room.tensor = bare_address(any.pointer);
    value.pointer = &room.tensor;
  }
  if (any.type == TypeIndex::TensorObject) value.pointer = any.pointer + kObjectHeaderBytes;
  if (any.type == TypeIndex::TensorPointer) value.pointer = any.pointer;
  return value.pointer != nullptr || any.type == TypeIndex::None;
}

bool read_number(const Any& any, bool as_real, tirc_value& value) {
  const bool is_integer = any.type == TypeIndex::Int || any.type == TypeIndex::Bool;
  if (!is_integer && !(as_real && any.type == TypeIndex::Float)) return false;
  if (as_real) {
    value.real = is_integer ? static_cast<double>(any.integer) : any.real;
  } else {
    value.integer = any.integer;
  }
  return true;
}

bool read_text(const Any& any, TypeName& room, tirc_value& value) {
  room = {};
  value.text = room.text;
  switch (any.type) {
    case TypeIndex::RawString:
      value.text = any.pointer;
      return true;
    case TypeIndex::StringObject:
      std::memcpy(&value, any.pointer + kObjectHeaderBytes, sizeof value);
      return true;
    case TypeIndex::SmallString:
      std::memcpy(room.text, any.small, any.small_length % sizeof any.small);
      return true;
    case TypeIndex::DataType:
      room = name_of(any.data_type);
      return true;
    default:
      return false;
  }
}

tirc_status read(const tirc_entry& entry, const tirc_parameter& parameter, const Any& any,
                 Room& room, tirc_value& value) {
  // By kind.
  static constexpr const char* kWanted[] = {"a tensor", "an integer", "a number",
                                            "a string or a dtype"};
  const uint32_t kind = parameter.kind;
  if (kind == TIRC_PARAMETER_TENSOR
          ? read_tensor(any, takes_bare_address(entry, parameter), room, value)
      : kind == TIRC_PARAMETER_TEXT ? read_text(any, room.text, value)
                                    : read_number(any, kind == TIRC_PARAMETER_REAL, value)) {
    return TIRC_OK;
  }
  return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT, "'%s' must be %s", parameter.name,
              kWanted[kind]);
}

bool is_passed(const tirc_parameter& parameter) {
  return (parameter.flags & TIRC_PARAMETER_INFERRED) == 0;
}

tirc_status check_count(const tirc_entry& entry, int32_t count) {
  int32_t wanted = 0;
  for (uint32_t i = 0; i < entry.parameter_count; ++i) wanted += is_passed(*entry.parameters[i]);
  if (count == wanted) return TIRC_OK;
  fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT, "takes %d arguments (", wanted);
  for (uint32_t i = 0; i < entry.parameter_count; ++i) {
    if (is_passed(*entry.parameters[i]))
      append_to_error("%s%s", entry.parameters[i]->name, --wanted > 0 ? ", " : "");
  }
  append_to_error("), but got %d", count);
  return TIRC_ERROR_INVALID_ARGUMENT;
}

// The caller's current stream on the GPU of its first tensor.
void* stream_for(const tirc_entry& entry, const tirc_value* values) {
  auto* get = get_stream.find();
  for (uint32_t i = 0; get != nullptr && i < entry.parameter_count; ++i) {
    if (entry.parameters[i]->kind != TIRC_PARAMETER_TENSOR) continue;
    const auto* tensor = static_cast<const DLTensor*>(values[i].pointer);
    if (tensor != nullptr && tensor->device.device_type == kDLCUDA)
      return get(kDLCUDA, tensor->device.device_id);
  }
  return nullptr;
}

}  // namespace
}  // namespace tirc::runtime

int tirc_invoke_tvm_ffi(const tirc_entry* entry, const void* arguments, int32_t count) {
  using namespace tirc::runtime;
  if (check_abi(*entry) != TIRC_OK) return raise_error("RuntimeError");
  if (check_count(*entry, count) != TIRC_OK) return raise_error("TypeError");
  auto* values = static_cast<tirc_value*>(alloca(entry->parameter_count * sizeof(tirc_value)));
  auto* rooms = static_cast<Room*>(alloca(entry->parameter_count * sizeof(Room)));
  const auto* next = static_cast<const Any*>(arguments);
  for (uint32_t i = 0; i < entry->parameter_count; ++i) {
    const tirc_parameter& parameter = *entry->parameters[i];
    values[i] = {};
    if (is_passed(parameter) && read(*entry, parameter, *next++, rooms[i], values[i]) != TIRC_OK)
      return raise_error("TypeError");
  }
  const int status = tirc_invoke_dlpack(entry, values, stream_for(*entry, values));
  if (status == TIRC_OK) return 0;
  return raise_error(status == TIRC_ERROR_INVALID_ARGUMENT ? "ValueError" : "RuntimeError");
}
