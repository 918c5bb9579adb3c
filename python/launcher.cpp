// tirc._launcher: calls a compiled entry on Python's tensors, on their GPU or in the simulator.
//
// Each library has a runtime of its own, but all are given this module's device, so that a process
// starts cudart once. The GIL is held throughout: no other call may run while a device is swapped.
#include <Python.h>
#include <cuda_runtime_api.h>
#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "simulator/simulator.h"
#include "tirc/abi.h"

namespace tirc::python {
namespace {

// DLPackExchangeAPI of DLPack 1.2, through which a framework describes a tensor without allocating.
struct ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  void* unused[4];
  int (*describe)(void* object, DLTensor* tensor);
  int (*current_stream)(DLDeviceType type, int32_t ordinal, void** stream);
};

// The letters of Entry::kinds.
enum Kind : char {
  Tensor = 't',
  Written = 'w',
  Output = 'o',
  Integer = 'i',
  Real = 'r',
  Inferred = '-'
};

// tirc.library._Entry.
struct Entry {
  int (*call)(tirc_value* arguments, void* stream);
  tirc_set_device_function* set_device;
  const char* (*last_error)();
  const char* kinds;
  const char* architecture;  // For the simulator.
  PyObject* describe;        // For a tensor with no ExchangeApi: tirc.tensors.describe.
  PyObject* error_type;
};

using Reference = std::unique_ptr<PyObject, decltype([](PyObject* object) { Py_DecRef(object); })>;

const ExchangeApi* exchange_api_of(PyObject* object) {
  static PyObject* last_type = nullptr;  // Owned, so that no other type takes its address.
  static const ExchangeApi* api = nullptr;
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  if (type == last_type) return api;
  Py_IncRef(type);
  Py_DecRef(std::exchange(last_type, type));
  const Reference capsule(PyObject_GetAttrString(type, "__dlpack_c_exchange_api__"));
  api = static_cast<ExchangeApi*>(
      capsule ? PyCapsule_GetPointer(capsule.get(), "dlpack_exchange_api") : nullptr);
  PyErr_Clear();
  if (api != nullptr && (api->major_version != 1 || api->describe == nullptr)) api = nullptr;
  return api;
}

size_t bytes_of(const DLTensor& tensor) {
  size_t bits = size_t{tensor.dtype.bits} * tensor.dtype.lanes;
  for (int axis = 0; axis < tensor.ndim; ++axis) bits *= tensor.shape[axis];
  return bits / 8;
}

// Each function that returns false has raised an exception.
class Call {
 public:
  explicit Call(const Entry& entry)
      : entry_(entry), kinds_(entry.kinds), values_(kinds_.size()), tensors_(kinds_.size()) {}

  bool read(PyObject* const* arguments, Py_ssize_t count) {
    if (count != std::ssize(kinds_) - std::ranges::count(kinds_, Inferred)) {
      PyErr_SetString(PyExc_TypeError, "the kernel takes another number of arguments");
      return false;
    }
    for (size_t index = 0; index < kinds_.size(); ++index) {
      const char kind = kinds_[index];
      if (kind == Integer) values_[index].integer = read_integer(*arguments++);
      if (kind == Real) values_[index].real = PyFloat_AsDouble(*arguments++);
      if (kind == Tensor || kind == Written || kind == Output) read_tensor(*arguments++, index);
      if (PyErr_Occurred()) return false;
    }
    return true;
  }

  bool run() {
    int count = 0;
    if (ordinal_ >= 0 || (!has_host_tensor_ && cudaGetDeviceCount(&count) == cudaSuccess))
      return run_on_gpu();
    return run_in_simulator();
  }

 private:
  // The runtime checks the range, and takes a uint64 by its bits.
  static int64_t read_integer(PyObject* object) {
    const Reference number(PyNumber_Index(object));
    if (!number) return 0;
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(number.get(), &overflow);
    return overflow != 0 ? static_cast<int64_t>(PyLong_AsUnsignedLongLong(number.get())) : value;
  }

  void read_tensor(PyObject* object, size_t index) {
    if (object == Py_None) return;
    DLTensor& tensor = tensors_[index];
    values_[index].pointer = &tensor;
    const ExchangeApi* api = exchange_api_of(object);
    PyObject* stream = nullptr;
    if (api != nullptr) {
      if (api->describe(object, &tensor) != 0) return;
    } else {
      PyObject* is_written = kinds_[index] == Tensor ? Py_False : Py_True;
      PyObject* answer = PyObject_CallFunctionObjArgs(entry_.describe, object, is_written, nullptr);
      if (answer == nullptr) return;
      kept_.emplace_back(answer);
      tensor = *static_cast<DLTensor*>(PyLong_AsVoidPtr(PyTuple_GetItem(answer, 0)));
      stream = PyTuple_GetItem(answer, 1);
    }
    const DLDeviceType type = tensor.device.device_type;
    has_host_tensor_ |= type == kDLCPU || type == kDLCUDAHost;
    if (ordinal_ >= 0 || (type != kDLCUDA && type != kDLCUDAManaged)) return;
    ordinal_ = tensor.device.device_id;
    waits_ = stream == Py_None;
    if (api != nullptr) api->current_stream(kDLCUDA, ordinal_, &stream_);
    if (stream != nullptr && !waits_) stream_ = PyLong_AsVoidPtr(stream);
  }

  bool run_on_gpu() {
    int current = 0;
    const bool switches =
        ordinal_ >= 0 && cudaGetDevice(&current) == cudaSuccess && current != ordinal_;
    if (switches) cudaSetDevice(ordinal_);
    const int status = entry_.call(values_.data(), stream_);
    const cudaError_t waited = waits_ ? cudaStreamSynchronize(nullptr) : cudaSuccess;
    if (switches) cudaSetDevice(current);
    if (waited != cudaSuccess) PyErr_SetString(entry_.error_type, cudaGetErrorString(waited));
    return check(status) && waited == cudaSuccess;
  }

  bool run_in_simulator() {
    simulator::Options options{.architecture = entry_.architecture};
    if (const char* seed = std::getenv("TIRC_SIM_SEED"))
      options.seed = std::strtoull(seed, nullptr, 10);
    const std::unique_ptr<simulator::Simulator> device = simulator::Simulator::create(options);
    for (size_t index = 0; index < kinds_.size(); ++index)
      if (const DLTensor& tensor = tensors_[index]; kinds_[index] == Output && bytes_of(tensor) > 0)
        device->add_allocation("an output", tensor.data, bytes_of(tensor), false);
    entry_.set_device(device.get());
    const bool succeeded = check(entry_.call(values_.data(), nullptr));
    entry_.set_device(tirc_default_device());
    return succeeded;
  }

  bool check(int status) const {
    if (status == TIRC_OK) return true;
    const Reference error(
        PyObject_CallMethod(entry_.error_type, "of_status", "iy", status, entry_.last_error()));
    if (error) PyErr_SetObject(entry_.error_type, error.get());
    return false;
  }

  const Entry& entry_;
  const std::string_view kinds_;
  std::vector<tirc_value> values_;
  std::vector<DLTensor> tensors_;
  std::vector<Reference> kept_;  // What owns the shapes of `tensors_`.
  bool has_host_tensor_ = false;
  int ordinal_ = -1;  // Of the first tensor on a GPU.
  void* stream_ = nullptr;
  bool waits_ =
      false;  // Its framework's stream is unknown, so the call must end before it returns.
};

PyObject* launch(PyObject* address, PyObject* const* arguments, Py_ssize_t count) {
  Call call(*static_cast<const Entry*>(PyLong_AsVoidPtr(address)));
  return call.read(arguments, count) && call.run() ? Py_NewRef(Py_None) : nullptr;
}

PyObject* bind(PyObject* /*module*/, PyObject* address) {
  static PyMethodDef method = {
      "launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch)), METH_FASTCALL};
  return PyCFunction_New(&method, address);
}

PyObject* gpu(PyObject* /*module*/, PyObject* /*no arguments*/) {
  return PyLong_FromVoidPtr(tirc_default_device());
}

PyObject* gpus(PyObject* /*module*/, PyObject* /*no arguments*/) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
  PyObject* all = PyTuple_New(count);
  for (int ordinal = 0; all != nullptr && ordinal < count; ++ordinal) {
    const auto attribute = [&](cudaDeviceAttr which) {
      int value = 0;
      cudaDeviceGetAttribute(&value, which, ordinal);
      return value;
    };
    PyTuple_SetItem(all, ordinal,
                    Py_BuildValue("iii", attribute(cudaDevAttrComputeCapabilityMajor),
                                  attribute(cudaDevAttrComputeCapabilityMinor),
                                  attribute(cudaDevAttrMultiProcessorCount)));
  }
  return all;
}

}  // namespace
}  // namespace tirc::python

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier): Python's name.
PyMODINIT_FUNC PyInit__launcher() {
  static PyMethodDef methods[] = {{"bind", tirc::python::bind, METH_O},
                                  {"gpu", tirc::python::gpu, METH_NOARGS},
                                  {"gpus", tirc::python::gpus, METH_NOARGS},
                                  {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tirc._launcher", nullptr, 0, methods};
  return PyModule_Create(&definition);
}
