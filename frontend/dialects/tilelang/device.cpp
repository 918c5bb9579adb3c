#include "frontend/dialects/tilelang/device.h"

#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/eval/module.h"

namespace tirc::tilelang {
namespace {

using eval::Module;

constexpr int kStaticSharedBytes = 48 * 1024;

// A function that gives the same answer, whichever device it is asked about.
void answer(Module& module, const std::string& name, const Value& value) {
  module.def(name + "(device=None, device_id=0, target=None)",
             [value](Interpreter&, const Bound&) { return value; });
}

Value capability(const Target& target) {
  return Value::tuple({target.capability / 10, target.capability % 10});
}

// A kernel that knows it may count on that many blocks running at once.
Value tell_sm_count(Interpreter& in) {
  Session& session = Session::of(in);
  session.has_told_sm_count = true;
  return session.target.limits.num_sms;
}

Value properties(const Target& target) {
  Vocabulary facts;
  facts.set("name", "NVIDIA " + target.name);
  facts.set("major", target.capability / 10);
  facts.set("minor", target.capability % 10);
  facts.set("warp_size", kWarpSize);
  facts.set("max_threads_per_block", target.limits.max_threads_per_block);
  facts.set("shared_memory_per_block", kStaticSharedBytes);
  facts.set("shared_memory_per_block_optin", target.limits.max_shared_memory_per_block);
  auto record = eval::make<Module>("the device's properties");
  facts.install(*record);
  record->fallback = [](Interpreter& in, const std::string& name) -> MaybeValue {
    if (name != "multi_processor_count") return std::nullopt;
    return tell_sm_count(in);
  };
  return record;
}

void fill_torch(Interpreter& in, Module& torch) {
  for (const auto& [name, dtype] : named_dtypes("torch.")) torch.set(name, dtype);
  torch.set("dtype", dtype_class(Session::of(in)));
  torch.fallback = [](Interpreter& in, const std::string& name) -> MaybeValue {
    for (const char* maker : {"empty", "finfo", "iinfo", "ones", "rand", "randn", "zeros"})
      if (name == maker) return in.find_module("_tilelang_tensors")->find(in, name);
    return std::nullopt;
  };
}

void fill_torch_cuda(Interpreter& in, Module& cuda) {
  const Target& target = Session::of(in).target;
  answer(cuda, "is_available", true);
  answer(cuda, "is_bf16_supported", target.has(Feature::AsyncCopy));
  answer(cuda, "current_device", 0);
  answer(cuda, "get_device_name", "NVIDIA " + target.name);
  answer(cuda, "get_device_capability", capability(target));
  answer(cuda, "get_device_properties", properties(target));
}

void fill_driver(Interpreter& in, Module& driver) {
  const Target& target = Session::of(in).target;
  driver.def("get_num_sms(device=None, device_id=0, target=None)",
             [](Interpreter& in, const Bound&) { return tell_sm_count(in); });
  answer(driver, "get_device_name", "NVIDIA " + target.name);
  answer(driver, "get_cuda_device_properties", properties(target));
  answer(driver, "get_registers_per_block", target.limits.max_registers_per_block);
  driver.def("get_shared_memory_per_block(device_id=0)",
             [](Interpreter&, const Bound&) { return Value(kStaticSharedBytes); });
  driver.def("get_max_dynamic_shared_size_bytes(device_id=0)", [](Interpreter& in, const Bound&) {
    return Value(Session::of(in).target.limits.max_shared_memory_per_block);
  });
}

void fill_nvcc(Interpreter& in, Module& nvcc) {
  const int version = Session::of(in).target.capability;
  answer(nvcc, "get_target_compute_version", fmt::format("{}.{}", version / 10, version % 10));
  nvcc.def("parse_compute_version(compute_version)", [](Interpreter& in, const Bound& args) {
    Values parts = in.to_values(in.call_method(args[0], "split", {"."}));
    for (Value& part : parts) part = in.call(in.builtin("int"), {{part}});
    return Value::tuple(parts);
  });
}

void fill_fp8(Interpreter&, Module& fp8) {
  for (const auto& [name, package] :
       {std::pair("determine_fp8_type", ""), {"determine_torch_fp8_type", "torch."}})
    fp8.def(fmt::format("{}(fp8_format='e4m3')", name),
            [package = package](Interpreter& in, const Bound& args) -> Value {
              const std::string& format = in.to_str(args[0], "the format");
              if (format != "e4m3" && format != "e5m2")
                in.raise("ValueError", "the format must be e4m3 or e5m2");
              return eval::make<DType>(format == "e4m3" ? "float8_e4m3fn" : "float8_e5m2", package);
            });
}

}  // namespace

void add_device_modules(Session& session) {
  session.add_native_module("torch", fill_torch);
  session.add_native_module("torch.cuda", fill_torch_cuda);
  session.add_native_module("torch.version",
                            [](Interpreter&, Module& version) { version.set("hip", {}); });
  session.add_native_module("tilelang.carver.arch.driver", fill_driver);
  session.add_native_module("tilelang.contrib.nvcc", fill_nvcc);
  session.add_native_module("tilelang.language.fp8", fill_fp8);
  session.add_native_module("tilelang.utils.target", [](Interpreter& in, Module& module) {
    fill_fp8(in, module);
    answer(module, "check_cuda_availability", true);
    answer(module, "check_hip_availability", false);
  });
}

}  // namespace tirc::tilelang
