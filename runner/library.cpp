#include "runner/library.h"

#include <dlfcn.h>

#include "codegen/toolkit/files.h"
#include "ir/diagnostic.h"

namespace tirc::runner {
namespace {

template <class Function>
void look_up(const SharedObject& object, const std::string& symbol, Function*& function) {
  function = reinterpret_cast<Function*>(object.find(symbol));
}

}  // namespace

SharedObject::SharedObject(std::string_view image) {
  const toolkit::TemporaryFolder folder;
  folder.write("kernel.so", image);
  handle_ = dlopen(folder.path_of("kernel.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle_)
    toolkit::fail(fmt::format(
        "cannot load the compiled kernel: {}; TMPDIR must be a folder that may hold programs",
        dlerror()));
}

void* SharedObject::find(const std::string& symbol) const {
  void* address = dlsym(handle_, symbol.c_str());
  TIRC_CHECK(address, "the compiled library has no {}", symbol);
  return address;
}

Library::Library(const SharedObject& object, const std::string& name) {
  look_up(object, name + "_packed", packed_);
  look_up(object, name + "_set_device", set_device_);
  look_up(object, name + "_last_error", last_error_);
}

void Library::set_device(tirc_device* device) const {
  TIRC_CHECK(set_device_(device) == TIRC_OK, "{}", last_error());
}

int Library::call(const std::vector<tirc_value>& arguments, void* stream) const {
  return packed_(arguments.data(), stream);
}

std::string Library::last_error() const { return last_error_(); }

}  // namespace tirc::runner
