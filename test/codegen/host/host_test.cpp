// Stubs, linked by the C compiler as a user would and called on a mock device.
#include "codegen/host/host.h"

#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <fstream>

#include "ir/builder.h"
#include "test/runtime/mock_device.h"

namespace tirc::codegen {
namespace {

std::string object_of(const HostEntry& entry) { return emit_host_object({&entry, 1}); }

using namespace ir;
using runtime::MockDevice;

Parameter tensor(const std::string& name, Type type, Exprs shape, bool written = false) {
  return {.name = name,
          .tensor = make_storage(name, Space::Global, type, std::move(shape)),
          .written = written,
          .alignment = 16};
}

Parameter scalar(const Var& var, ParameterRole role = ParameterRole::Argument) {
  return {.name = var.name(), .role = role, .scalar = var};
}

Expr start_of(const Storage& storage) {
  return address(whole(storage), Exprs(storage->shape.size(), int32(0)));
}

// A module, a statement at a time.
struct Program {
  Stmt launch(const std::string& name, Exprs grid, Exprs args) {
    module.kernels.push_back(
        {.name = name, .parameters = std::vector<Parameter>(args.size()), .threads = 128});
    return {Launch{name, std::move(grid), int32(1024), std::move(args)}, {}};
  }

  HostArchitecture compile(const std::string& target, const Stmts& body) {
    module.host.body = seq(body);
    HostArchitecture result{find_target(target).value(), module, {}, "// PTX for " + target};
    for (const DeviceFunction& each : module.kernels)
      result.kernel_symbols.push_back(each.name + "_" + target);
    return result;
  }

  Module module;
};

// scale(A[m, 64], B[m + n], unused[k], gain): two variants, a temporary and, on Hopper, a tensor
// map.
HostArchitecture scale_for(const std::string& target) {
  const Var m("m", kInt32), n("n", kInt32), k("k", kInt32), gain("gain", kFloat16);
  const Var map("A_map", kTensorMap), blocks("blocks", kInt32), pass("pass", kInt32);
  Program program;
  auto& parameters = program.module.host.parameters;
  parameters = {tensor("A", kFloat16, {m, int32(64)}), tensor("B", kFloat32, {m + n}, true),
                tensor("unused", kInt32, {k}),         scalar(gain),
                scalar(n, ParameterRole::Size),        scalar(m, ParameterRole::Size),
                scalar(k, ParameterRole::Size)};
  parameters[2].used = false;
  const Storage a = parameters[0].tensor;
  const Storage sums = make_storage("sums", Space::Global, kFloat32, {m});
  const Storage flags = make_storage("flags", Space::Global, kBool, {n});
  const Expr source = target == "sm_80" ? start_of(a) : Expr(map);
  const Stmt fast = program.launch("fast", {blocks}, {source, start_of(sums), gain, m});
  const Stmt general = program.launch(
      "general", {blocks}, {address(whole(parameters[1].tensor), {n}), start_of(flags), pass});
  return program.compile(
      target, {{Let{blocks, ceildiv(m, 128)}, {}},
               {Allocate{sums}, {}},
               {Allocate{flags}, {}},
               target == "sm_80" ? Stmt() : Stmt(MakeTensorMap{map, whole(a), {128, 32}, 64}, {}),
               {If{eq(m % 128, 0), fast, {For{pass, int32(2), general}, {}}}, {}},
               {Assert{ne(n, 13), "n must not be 13"}, {}}});
}

HostEntry scale_entry() {
  return {"scale", {scale_for("sm_80"), scale_for("sm_90a")}, {"fat\0bin", 7}};
}

std::string write_file(const std::string& name, const std::string& bytes) {
  const std::string path = TIRC_OUTPUT_FOLDER "/" + name;
  std::ofstream(path, std::ios::binary) << bytes;
  return "'" + path + "'";
}

// NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

bool link(const std::string& inputs, const std::string& output) {
  return succeeds(fmt::format("'{}' {} '{}' '{}' -lm -ldl -lrt -lpthread -o '{}/{}'",
                              TIRC_C_COMPILER, inputs, TIRC_RUNTIME, TIRC_CUDART,
                              TIRC_OUTPUT_FOLDER, output));
}

// An entry as a shared library, pointed at a mock device.
class Library {
 public:
  explicit Library(const HostEntry& entry) : name_(entry.name) {
    EXPECT_TRUE(
        link("-shared -Wl,-z,defs " + write_file(name_ + ".o", object_of(entry)), name_ + ".so"));
    handle_ = dlopen((TIRC_OUTPUT_FOLDER "/" + name_ + ".so").c_str(), RTLD_NOW);
    call<int, tirc_device*>("_set_device", &device);
  }
  ~Library() { dlclose(handle_); }

  void* find(const std::string& symbol) const { return dlsym(handle_, symbol.c_str()); }
  template <class Result = int, class... Arguments>
  Result call(const std::string& suffix, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(find(name_ + suffix))(arguments...);
  }
  std::string error() { return call<const char*>("_last_error"); }

  MockDevice device;

 private:
  std::string name_;
  void* handle_ = nullptr;
};

uint64_t word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

class Scale : public testing::Test {
 protected:
  int call(int64_t n, int64_t m) {
    return library.call("", a, b, nullptr, 1.5F, n, m, 0L, nullptr);
  }

  Library library{scale_entry()};
  MockDevice& device = library.device;
  alignas(16) char a[16] = {};
  alignas(16) float b[16] = {};
};

TEST_F(Scale, TheLoadedImageSelectsThePlan) {
  device.plan = 1;
  ASSERT_EQ(call(3, 256), TIRC_OK);
  EXPECT_EQ(device.fatbin, std::string("fat\0bin", 7));
  EXPECT_EQ(device.ptx, "// PTX for sm_90a");
  const MockDevice::Recorded& launch = device.launches.at(0);
  EXPECT_EQ(launch.symbol, "fast_sm_90a");
  EXPECT_EQ(std::tuple(launch.grid.x, launch.grid.y, launch.block.x, launch.shared_bytes),
            std::tuple(2, 1, 128, 1024));
  EXPECT_EQ(launch.words, (std::vector<uint64_t>{1, word(device.pool), 0x3e00, 256}));
  const tirc_tensor_map& map = device.maps.at(0);
  EXPECT_EQ(std::tuple(map.address, map.rank, map.data_type, map.swizzle), std::tuple(a, 2, 6, 2));
  EXPECT_EQ(std::tuple(map.extents[0], map.extents[1], map.strides[1], map.box[0], map.box[1]),
            std::tuple(64, 256, 128, 32, 128));
  std::string regions;
  for (const auto& each : launch.memory) regions += fmt::format("{}:{} ", each.name, each.bytes);
  EXPECT_EQ(regions, "A:32768 B:1036 sums:1024 flags:3 ");
}

TEST_F(Scale, LoopsViewsAndTemporaries) {
  ASSERT_EQ(call(3, 65), TIRC_OK);
  ASSERT_EQ(device.launches.size(), 2);
  EXPECT_EQ(device.launches[1].symbol, "general_sm_80");
  EXPECT_EQ(device.launches[1].words,
            (std::vector<uint64_t>{word(b + 3), word(device.pool) + 512, 1}));
  EXPECT_EQ(device.allocations, std::vector<size_t>{515});
  EXPECT_EQ(device.frees, 1);
}

TEST_F(Scale, TheGridOfTheLargestSizeDoesNotOverflow) {
  ASSERT_EQ(call(0, INT32_MAX), TIRC_OK);
  EXPECT_EQ(device.launches.at(0).grid.x, 1 << 24);
}

TEST_F(Scale, EmptyOrRefusedCallsTouchNoDevice) {
  EXPECT_EQ(library.call("", nullptr, nullptr, nullptr, 1.5F, 0L, 0L, 0L, nullptr), TIRC_OK);
  EXPECT_EQ(call(13, 128), TIRC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(library.error(), "scale: n must not be 13 (with n = 13, m = 128, k = 0)");
  EXPECT_EQ(device.queries, 0);
}

TEST_F(Scale, AWorkspaceReplacesThePool) {
  EXPECT_EQ(library.call<size_t>("_workspace_bytes", 3L, 128L, 0L), 515);
  const auto call_with = [&](void* workspace, size_t bytes) {
    return library.call("_ws", a, b, nullptr, 1.5F, 3L, 128L, 0L, workspace, bytes, nullptr);
  };
  EXPECT_EQ(call_with(b, 514), TIRC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(library.error(), "scale: 'workspace' must hold 515 bytes, but holds 514");
  EXPECT_EQ(call_with(nullptr, 515), TIRC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(call_with(b, 515), TIRC_ERROR_INVALID_ARGUMENT);
  EXPECT_TRUE(library.error().starts_with("scale: 'workspace' must not overlap"));
  alignas(16) static char workspace[515];
  ASSERT_EQ(call_with(workspace, 515), TIRC_OK);
  EXPECT_EQ(device.launches.at(0).words[1], word(workspace));
  EXPECT_TRUE(device.allocations.empty());
}

TEST_F(Scale, DlpackTensorsGiveTheSizes) {
  int64_t a_shape[] = {65, 64};
  int64_t b_shape[] = {68};
  const DLTensor a_tensor{a, {kDLCUDA, 0}, 2, {kDLFloat, 16, 1}, a_shape};
  const DLTensor b_tensor{b, {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, b_shape, nullptr, 16};
  device.host_memory = false;
  ASSERT_EQ(library.call("_dl", &a_tensor, &b_tensor, nullptr, 1.5F, nullptr), TIRC_OK);
  EXPECT_EQ(device.launches.at(0).words[0], word(b + 4 + 3));

  static int64_t narrow[] = {65, 32};
  static int64_t tall[] = {70, 64};
  static int64_t transposed[] = {1, 65};
  const std::pair<void (*)(DLTensor&), std::string> faults[] = {
      {[](DLTensor& t) { t.dtype.code = kDLBfloat; },
       "'A' must have type float16, but has bfloat16"},
      {[](DLTensor& t) { t.ndim = 1; }, "'A' must have rank 2, but has 1"},
      {[](DLTensor& t) { t.shape = narrow; }, "'A' must have shape (65, 64), but has (65, 32)"},
      {[](DLTensor& t) { t.shape = tall; }, "'n' must not be negative, but is -2"},
      {[](DLTensor& t) { t.strides = transposed; },
       "'A' must have strides (64, 1), but has (1, 65)"},
      {[](DLTensor& t) { t.device.device_type = kDLCPU; }, "'A' must be on a CUDA device"},
      {[](DLTensor& t) { t.device.device_id = 1; }, "'A' must be on the current device, 0"},
      {[](DLTensor& t) { t.byte_offset = 2; }, "'A' must be aligned to 16 bytes"}};
  for (const auto& [spoil, message] : faults) {
    DLTensor spoilt = a_tensor;
    spoil(spoilt);
    EXPECT_EQ(library.call("_dl", &spoilt, &b_tensor, nullptr, 1.5F, nullptr),
              TIRC_ERROR_INVALID_ARGUMENT);
    EXPECT_TRUE(library.error().starts_with("scale: " + message)) << library.error();
  }
}

TEST_F(Scale, ALibraryExportsItsEntryAndNotTheRuntime) {
  for (const char* symbol : {"scale", "scale_dl", "scale_workspace_bytes", "scale_ws",
                             "scale_last_error", "scale_preload", "scale_packed", "scale_dl_packed",
                             "scale_signature", "scale_set_device", "__tvm_ffi_scale"})
    EXPECT_NE(library.find(symbol), nullptr) << symbol;
  EXPECT_EQ(library.find("tirc_invoke"), nullptr);
}

// Its one kernel takes the sizes.
HostEntry entry_of(const std::string& name, std::vector<Parameter> tensors,
                   const std::vector<Var>& sizes) {
  Program program;
  for (const Var& size : sizes) tensors.push_back(scalar(size, ParameterRole::Size));
  program.module.host.parameters = std::move(tensors);
  const Stmt launch = program.launch("kernel", {int32(1)}, Exprs(sizes.begin(), sizes.end()));
  return {name, {program.compile("sm_80", {launch})}};
}

struct Exported : DLTensor {
  Exported(DLDataType type, std::vector<int64_t> extents, std::vector<int64_t> steps = {})
      : DLTensor{.data = memory,
                 .device = {kDLCUDA, 0},
                 .ndim = static_cast<int>(extents.size()),
                 .dtype = type},
        sizes(std::move(extents)),
        stride_values(std::move(steps)) {
    shape = sizes.data();
    if (!stride_values.empty()) strides = stride_values.data();
  }
  const DLTensor* get() const { return this; }

  alignas(16) static inline char memory[16];
  std::vector<int64_t> sizes, stride_values;
};

TEST(Dlpack, NoStrideIsInferredFromAnExtentOfOne) {
  const Var m("m", kInt32), n("n", kInt32), pitch("pitch", kInt32);
  const auto rows = [&](const std::string& name, const Var& count) {
    Parameter parameter = tensor(name, kFloat32, {});
    parameter.tensor = std::make_shared<StorageFields>(
        StorageFields{name, Space::Global, kFloat32, {count, int32(24)}, {pitch, int32(1)}});
    return parameter;
  };
  Library library(entry_of("pitched", {rows("A", m), rows("B", n)}, {m, n, pitch}));
  const auto pitch_for = [&](int64_t rows_of_b, int64_t stride_of_a, int64_t stride_of_b) {
    const Exported a({kDLFloat, 32, 1}, {1, 24}, {stride_of_a, 1});
    const Exported b({kDLFloat, 32, 1}, {rows_of_b, 24}, {stride_of_b, 1});
    EXPECT_EQ(library.call("_dl", a.get(), b.get(), nullptr), TIRC_OK) << library.error();
    return library.device.launches.back().words[2];
  };
  EXPECT_EQ(pitch_for(5, 1, 40), 40);
  EXPECT_EQ(pitch_for(1, 1, -7), 64);
  EXPECT_EQ(pitch_for(0, int64_t{1} << 40, 3), 64);
}

TEST(Dlpack, NarrowTypesComeAsThemselvesOrAsBytes) {
  constexpr DLDataType kBytes{kDLUInt, 8, 1}, kSigned{kDLInt, 8, 1}, kScales{14, 8, 1},
      kPairs{17, 4, 2}, kTruths{6, 8, 1}, kHandle{kDLOpaqueHandle, 64, 1};
  const auto accepted = [&](Type stored, Type declared) {
    Parameter parameter = tensor("A", stored, {int32(8)});
    parameter.declared_type = declared;
    Library library(entry_of("takes_" + stored.name() + "_" + declared.name(), {parameter}, {}));
    std::string names;
    for (const auto& [name, type] : {std::pair("u", kBytes),
                                     {"i", kSigned},
                                     {"e", kScales},
                                     {"f", kPairs},
                                     {"b", kTruths},
                                     {"p", kHandle}}) {
      const Exported given(type, Shape(type.code == kDLOpaqueHandle ? 0 : 1, 8));
      if (library.call("_dl", given.get(), nullptr) == TIRC_OK) names += name;
    }
    return names;
  };
  constexpr Type kByte{Scalar::UInt8};
  EXPECT_EQ(accepted(kByte, kVoid), "u");
  EXPECT_EQ(accepted(kByte, {Scalar::Float8E8M0}), "uie");
  EXPECT_EQ(accepted(kByte, {Scalar::Float4E2M1}), "uif");
  EXPECT_EQ(accepted(kBool, kVoid), "uib");
  EXPECT_EQ(accepted(kByte, kPointer), "up");
}

TEST(Host, ATemporarysSizeDoesNotWrap) {
  const Var n("n", kInt32);
  for (const Exprs& shape : {Exprs{n, n, n}, Exprs{n * n * n}}) {
    Program program;
    program.module.host.parameters = {scalar(n, ParameterRole::Size)};
    const Storage cube = make_storage("cube", Space::Global, kFloat32, shape);
    const Stmt fill = program.launch("fill", {int32(1)}, {start_of(cube)});
    Library library({"wraps", {program.compile("sm_80", {{Allocate{cube}, {}}, fill})}});
    EXPECT_EQ(library.call("", int64_t{1} << 22, nullptr), TIRC_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(library.error(), "wraps: the temporary 'cube' is too large (with n = 4194304)");
    for (const int64_t side : {0, 4096}) EXPECT_EQ(library.call("", side, nullptr), TIRC_OK);
    EXPECT_EQ(library.device.allocations, std::vector<size_t>{size_t{4} << 36});
  }
}

TEST(Host, AClosedLibraryStartsAfresh) {
  for (int round = 0; round < 2; ++round) {
    Library library(scale_entry());
    EXPECT_EQ(library.error(), "");
    EXPECT_EQ(library.call("_preload"), TIRC_OK);
    EXPECT_EQ(library.device.loads, 1);
    EXPECT_EQ(library.call("_packed", nullptr, nullptr), TIRC_ERROR_INVALID_ARGUMENT);
  }
}

// Passes `results`, computed from two arguments, to a kernel.
HostEntry calculator(const std::string& name, const std::vector<Var>& inputs,
                     const Exprs& results) {
  Program program;
  for (const Var& input : inputs) program.module.host.parameters.push_back(scalar(input));
  return {name, {program.compile("sm_80", {program.launch("show", {int32(1)}, results)})}};
}

TEST(HostScalars, IntegersAgreeWithTheConstantFolder) {
  const Op ops[] = {Op::Add,      Op::Sub,    Op::Mul,    Op::Div, Op::Mod, Op::FloorDiv,
                    Op::FloorMod, Op::Min,    Op::Max,    Op::Eq,  Op::Ne,  Op::Lt,
                    Op::Le,       Op::BitAnd, Op::BitXor, Op::Shl, Op::Shr};
  const Type types[] = {{Scalar::Int8}, {Scalar::UInt16}, kInt32, kUInt32, kInt64, kUInt64};
  const int64_t samples[] = {0, 1, -1, 3, -7, 127, 40000, INT32_MIN, INT64_MIN, INT64_MAX};
  const Var x("x", kInt64), y("y", kInt64);
  Exprs results;
  for (const Type type : types) {
    for (const Op op : ops)
      results.push_back(cast(kInt64, call(op, {cast(type, x), cast(type, y)})));
  }
  Library library(calculator("integers", {x, y}, results));
  for (const int64_t a : samples) {
    for (const int64_t b : samples) {
      ASSERT_EQ(library.call("", a, b, nullptr), TIRC_OK);
      const uint64_t* got = library.device.launches.back().words.data();
      for (const Type type : types) {
        for (const Op op : ops) {
          const auto wanted = fold(op, type, wrap_to(type, a), wrap_to(type, b));
          EXPECT_EQ(*got, wanted.value_or(*got)) << info(op).name << type.name() << a << "," << b;
          ++got;
        }
      }
    }
  }
}

TEST(HostScalars, FloatsRoundToTheirOwnType) {
  const Var x("x", kFloat32), y("y", kFloat64);
  const Expr nan = float_constant(kFloat32, NAN);
  Library library(calculator(
      "floats", {x, y},
      {call(Op::Div, {x, float_constant(kFloat32, 3)}), call(Op::Rsqrt, {y}), call(Op::Log2, {y}),
       cast(kBFloat16, x), cast(kInt32, call(Op::Neg, {x})), call(Op::Min, {x, nan}),
       call(Op::IsNan, {call(Op::MaxNan, {x, nan})}), reinterpret(kUInt32, x),
       call(Op::Add, {cast(kFloat16, x), cast(kFloat16, x)}), cast({Scalar::Float8E4M3}, x)}));
  const tirc_value arguments[] = {{.real = 2.5}, {.real = 16}};
  ASSERT_EQ(library.call("_packed", arguments, nullptr), TIRC_OK);
  const auto single = [](float value) { return std::bit_cast<uint32_t>(value); };
  EXPECT_EQ(library.device.launches.at(0).words,
            (std::vector<uint64_t>{single(2.5F / 3), std::bit_cast<uint64_t>(0.25),
                                   std::bit_cast<uint64_t>(4.0), 0x4020, 0xfffffffe, single(2.5F),
                                   1, single(2.5F), 0x4500, 0x42}));
}

TEST(Header, DeclaresTheContract) {
  const std::string header = emit_header(scale_entry());
  for (const char* line : {"int scale(const void* A, void* B, const void* unused, float gain, "
                           "int64_t n, int64_t m, int64_t k, void* stream);",
                           "size_t scale_workspace_bytes(int64_t n, int64_t m, int64_t k);",
                           "float16[m, 64], row-major, read, aligned to 16 bytes"}) {
    EXPECT_NE(header.find(line), std::string::npos) << header;
  }
}

TEST(Header, AnyNamesCompileAndTwoObjectsLinkIntoOneProgram) {
  std::vector<Var> inputs;
  for (const char* name : {"class", "int", "stream", "größe", "*/", "__x", "x", "NULL"})
    inputs.emplace_back(name, kBool);
  const HostEntry odd = calculator("odd", inputs, {});
  write_file("odd.h", emit_header(odd));
  write_file("scale.h", emit_header(scale_entry()));
  const std::string source = write_file("user.c", R"(#include "odd.h"
#include <dlpack/dlpack.h>
#include "scale.h"
int main(void) {
  DLTensor* none = NULL;
  int refused = scale_dl(none, none, none, 1, NULL);
  return refused == 1 && odd(1, 0, 1, 0, 1, 0, 1, 0, NULL) != 0 && *odd_last_error() ? 0 : 1;
}
)");
  const std::string strict = " -Wall -Wextra -pedantic -Werror ";
  EXPECT_TRUE(
      succeeds(fmt::format("'{}' -xc++ -fsyntax-only {} {}", TIRC_C_COMPILER, strict, source)));
  ASSERT_TRUE(
      link(fmt::format("-std=c99 {} {} {} {}", strict, source, write_file("odd.o", object_of(odd)),
                       write_file("scale.o", object_of(scale_entry()))),
           "user"));
  EXPECT_TRUE(succeeds("CUDA_VISIBLE_DEVICES= '" TIRC_OUTPUT_FOLDER "/user'"));
}

TEST(Host, TheSameInputGivesTheSameBytes) {
  EXPECT_EQ(object_of(scale_entry()), object_of(scale_entry()));
}

TEST(Host, TheManifestMatchesItsVersion) {
  HostEntry entry = scale_entry();
  entry.architectures.erase(entry.architectures.begin());
  EXPECT_TRUE(
      succeeds("diff manifest.json " + write_file("manifest.json", emit_manifest({&entry, 1}))));
}

TEST(Host, RefusesWhatAStubCannotRun) {
  const Var i("i", kInt32);
  const Storage data = make_storage("data", Space::Global, kInt32, {i});
  const Stmt refused[] = {{Let{i, load(whole(data), {int32(0)})}, {}},
                          {For{i, int32(4), {Allocate{data}, {}}}, {}},
                          {Let{Var("sum", kInt32), call(Op::Dp4a, {i, i, i})}, {}},
                          perform({}, Op::SyncThreads)};
  for (const Stmt& stmt : refused) {
    EXPECT_THROW(object_of({"f", {Program().compile("sm_80", {stmt})}}), CompileError);
  }
  HostEntry entry = scale_entry();
  entry.architectures[1].module.host.parameters.pop_back();
  EXPECT_THROW(emit_header(entry), CompileError);
}

TEST(Host, ValidNames) {
  for (const char* name : {"gemm", "_f2", "größe"}) EXPECT_TRUE(is_valid_c_name(name));
  for (const char* name : {"", "2f", "a-b", "class", "main"}) EXPECT_FALSE(is_valid_c_name(name));
}

}  // namespace
}  // namespace tirc::codegen
