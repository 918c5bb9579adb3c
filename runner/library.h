// A compiled entry, loaded into this process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tirc/abi.h"

namespace tirc::runner {

// A `shared` library. It stays loaded, since its cudart runs code when the process exits.
class SharedObject {
 public:
  explicit SharedObject(std::string_view image);
  void* find(const std::string& symbol) const;

 private:
  void* handle_;
};

class Library {
 public:
  // `name` is the entry's C name.
  Library(const SharedObject& object, const std::string& name);

  void set_device(tirc_device* device) const;
  // Returns a tirc_status.
  int call(const std::vector<tirc_value>& arguments, void* stream) const;
  std::string last_error() const;

 private:
  tirc_packed_function* packed_;
  tirc_set_device_function* set_device_;
  const char* (*last_error_)();
};

}  // namespace tirc::runner
