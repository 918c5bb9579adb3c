#include "frontend/dialects/tilelang/device.h"

#include <algorithm>

#include <limits>
#include <numbers>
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

// Of the best-known GPU of each architecture, as Limits::num_sms is.
struct Board {
  int capability;
  int threads_per_sm;
  int l2_megabytes;
  int memory_gigabytes;
  int bus_bits;
  int clock_megahertz;
  int memory_clock_megahertz;
};

constexpr Board kBoards[] = {
    {75, 1024, 4, 16, 256, 1590, 5001},       // T4
    {80, 2048, 40, 80, 5120, 1410, 1593},     // A100
    {86, 1536, 6, 48, 384, 1800, 8001},       // RTX A6000
    {87, 1536, 4, 64, 256, 1300, 3200},       // Jetson AGX Orin
    {89, 1536, 72, 24, 384, 2520, 10501},     // RTX 4090
    {90, 2048, 50, 80, 5120, 1980, 2619},     // H100
    {100, 2048, 126, 180, 7680, 1965, 3996},  // B200
    {120, 1536, 96, 32, 512, 2407, 14001},    // RTX 5090
};

const Board& board_of(const Target& target) {
  return *std::prev(std::ranges::upper_bound(kBoards, target.capability, {}, &Board::capability));
}

int64_t shared_bytes_per_sm(const Target& target) {
  constexpr int kReservedForEachBlock = 1024;
  return target.limits.max_shared_memory_per_block +
         (target.has(Feature::AsyncCopy) ? kReservedForEachBlock : 0);
}

Value properties(const Target& target) {
  const Board& board = board_of(target);
  Vocabulary facts;
  for (const char* name : {"name", "gcnArchName"}) facts.set(name, "NVIDIA " + target.name);
  facts.set("major", target.capability / 10);
  facts.set("minor", target.capability % 10);
  facts.set("warp_size", kWarpSize);
  facts.set("max_threads_per_block", target.limits.max_threads_per_block);
  facts.set("max_threads_per_multi_processor", board.threads_per_sm);
  facts.set("regs_per_multiprocessor", target.limits.max_registers_per_block);
  facts.set("shared_memory_per_block", kStaticSharedBytes);
  facts.set("shared_memory_per_block_optin", target.limits.max_shared_memory_per_block);
  facts.set("shared_memory_per_multiprocessor", shared_bytes_per_sm(target));
  facts.set("L2_cache_size", int64_t{board.l2_megabytes} << 20);
  facts.set("total_memory", int64_t{board.memory_gigabytes} << 30);
  facts.set("memory_bus_width", board.bus_bits);
  facts.set("clock_rate", board.clock_megahertz * 1000);
  facts.set("memory_clock_rate", board.memory_clock_megahertz * 1000);
  facts.set("is_integrated", static_cast<int>(target.capability == 87));
  for (const char* name : {"is_multi_gpu_board", "pci_bus_id", "pci_device_id", "pci_domain_id"})
    facts.set(name, 0);
  auto record = eval::make<Module>("the device's properties");
  facts.install(*record);
  record->fallback = [](Interpreter& in, const std::string& name) -> MaybeValue {
    if (name != "multi_processor_count") return std::nullopt;
    return tell_sm_count(in);
  };
  return record;
}

void answer_size(Module& module, const std::string& name, int64_t bytes) {
  module.def(name + "(device_id=0, format='bytes')", [bytes](Interpreter& in, const Bound& args) {
    const std::string& unit = in.to_str(args["format"], "`format`");
    if (unit != "bytes" && unit != "kb" && unit != "mb")
      in.raise("ValueError", "the format must be bytes, kb or mb");
    return Value(bytes >> (unit == "bytes" ? 0 : unit == "kb" ? 10 : 20));
  });
}

void fill_torch(Interpreter& in, Module& torch) {
  for (const auto& [name, dtype] : named_dtypes("torch.")) torch.set(name, dtype);
  torch.set("inf", std::numeric_limits<double>::infinity());
  torch.set("nan", std::numeric_limits<double>::quiet_NaN());
  torch.set("pi", std::numbers::pi);
  torch.set("dtype", dtype_class(Session::of(in)));
  torch.fallback = [](Interpreter& in, const std::string& name) -> MaybeValue {
    for (const char* maker :
         {"Size", "empty", "finfo", "iinfo", "ones", "rand", "randn", "tensor", "zeros"})
      if (name == maker) return in.find_module("_tilelang_tensors")->find(in, name);
    return std::nullopt;
  };
}

void fill_torch_cuda(Interpreter& in, Module& cuda) {
  const Target& target = Session::of(in).target;
  answer(cuda, "is_available", true);
  answer(cuda, "is_bf16_supported", target.has(Feature::AsyncCopy));
  answer(cuda, "current_device", 0);
  answer(cuda, "device_count", 1);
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
  answer_size(driver, "get_shared_memory_per_block", kStaticSharedBytes);
  answer_size(driver, "get_max_dynamic_shared_size_bytes", shared_bytes_per_sm(target));
}

// Those that follow from the other answers.
void add_questions(Module& module) {
  module.fallback = [](Interpreter& in, const std::string& name) -> MaybeValue {
    Module& questions = *in.find_module("_tilelang_targets");
    return in.contains(in.attribute(questions.self(), "__all__"), name) ? questions.find(in, name)
                                                                        : std::nullopt;
  };
}

void fill_nvcc(Interpreter& in, Module& nvcc) {
  const int version = Session::of(in).target.capability;
  add_questions(nvcc);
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
    fp8.def(fmt::format("{}(fp8_format='e4m3', device=None)", name),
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
  // It concerns torch's own compiler.
  session.add_native_module("torch.compiler", [](Interpreter&, Module& compiler) {
    compiler.def("disable(fn=None, recursive=True, *, reason=None)",
                 [](Interpreter& in, const Bound& args) {
                   return decorator(Session::of(in), args[0],
                                    [](Session&, const Value& function) { return function; });
                 });
  });
  session.add_native_module("torch.version",
                            [](Interpreter&, Module& version) { version.set("hip", {}); });
  session.add_native_module("tilelang.carver.arch.driver", fill_driver);
  session.add_module_alias("tilelang.carver.arch.driver.cuda_driver",
                           "tilelang.carver.arch.driver");
  session.add_native_module("tilelang.contrib.nvcc", fill_nvcc);
  session.add_native_module("tilelang.language.fp8", fill_fp8);
  session.add_native_module("tilelang.utils.target", [](Interpreter& in, Module& module) {
    fill_fp8(in, module);
    answer(module, "check_cuda_availability", true);
    answer(module, "check_hip_availability", false);
    answer(module, "check_metal_availability", false);
    add_questions(module);
  });
  for (const char* path : {"tilelang.backend.target", "tilelang.cuda.target",
                           "tilelang.rocm.target", "tilelang.utils"})
    session.add_native_module(path, [](Interpreter&, Module& module) {
      module.fallback = [](Interpreter& in, const std::string& name) {
        return in.find_module("tilelang.utils.target")->find(in, name);
      };
    });
  for (const char* path : {"tilelang.carver.arch", "tilelang.carver.arch.cuda",
                           "tilelang.utils.device", "tilelang.utils.tensor"})
    session.add_native_module(path, [](Interpreter&, Module& module) { add_questions(module); });
}

}  // namespace tirc::tilelang
