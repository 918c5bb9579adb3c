#include "launcher.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

namespace {

using Json = nlohmann::json;

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

int64_t compute(const std::string& op, const std::vector<int64_t>& x) {
  if (op == "cast") return x[0];
  if (op == "add") return x[0] + x[1];
  if (op == "sub") return x[0] - x[1];
  if (op == "mul") return x[0] * x[1];
  if (op == "div") return x[0] / x[1];
  if (op == "mod") return x[0] % x[1];
  if (op == "floordiv") return floor_divide(x[0], x[1]);
  if (op == "floormod") return x[0] - floor_divide(x[0], x[1]) * x[1];
  if (op == "shl") return x[0] << x[1];
  if (op == "shr") return x[0] >> x[1];
  if (op == "min") return std::min(x[0], x[1]);
  if (op == "max") return std::max(x[0], x[1]);
  if (op == "eq") return x[0] == x[1];
  if (op == "ne") return x[0] != x[1];
  if (op == "lt") return x[0] < x[1];
  if (op == "le") return x[0] <= x[1];
  if (op == "bit_and" || op == "logical_and") return x[0] & x[1];
  if (op == "logical_or") return x[0] | x[1];
  if (op == "logical_not") return x[0] == 0;
  if (op == "select") return x[0] != 0 ? x[1] : x[2];
  throw std::runtime_error("this launcher lacks the operation " + op);
}

int64_t wrap(const std::string& type, int64_t value) {
  if (type == "int64" || type == "uint64") return value;
  if (type == "int32") return static_cast<int32_t>(value);
  if (type == "uint32") return static_cast<uint32_t>(value);
  if (type == "bool") return value != 0;
  throw std::runtime_error("this launcher lacks the type " + type);
}

// One walk through a plan's steps.
class Call {
 public:
  Call(CUmodule module, const Json& plan, Launcher::Values values, CUstream stream)
      : module_(module), plan_(plan), values_(std::move(values)), stream_(stream) {
    if (const int64_t bytes = evaluate(plan["workspace_bytes"]); bytes > 0)
      check(cuMemAllocAsync(&workspace_, bytes, stream));
  }
  ~Call() {
    if (workspace_ != 0) cuMemFreeAsync(workspace_, stream_);
  }

  void perform_all(const Json& steps) {
    for (const Json& step : steps) perform(step["step"], step);
  }

 private:
  void perform(const std::string& kind, const Json& step) {
    if (kind == "let" || kind == "set") {
      values_[step["name"]] = evaluate(step["value"]);
    } else if (kind == "assert") {
      if (evaluate(step["condition"]) == 0) throw std::runtime_error(step["message"]);
    } else if (kind == "if") {
      perform_all(step[evaluate(step["condition"]) != 0 ? "then" : "else"]);
    } else if (kind == "for") {
      for (int64_t i = 0, extent = evaluate(step["extent"]); i < extent; ++i) {
        values_[step["name"]] = i;
        perform_all(step["steps"]);
      }
    } else if (kind == "while") {
      while (evaluate(step["condition"]) != 0) perform_all(step["steps"]);
    } else if (kind == "temporary") {
      values_[step["name"]] = workspace_ + evaluate(step["offset"]);
    } else if (kind == "tensor_map" || kind == "im2col_map") {
      encode(step, maps_[step["name"]]);
    } else if (kind == "launch") {
      launch(step);
    } else {
      throw std::runtime_error("this launcher lacks the step " + kind);
    }
  }

  int64_t evaluate(const Json& expression) const {
    if (expression.is_number()) return expression;
    if (expression.is_string()) return values_.at(expression);
    const std::vector<int64_t> operands = evaluate_all<int64_t>(expression, 2);
    return wrap(expression[1], compute(expression[0], operands));
  }

  template <class Number>
  std::vector<Number> evaluate_all(const Json& list, size_t first = 0) const {
    std::vector<Number> numbers;
    for (size_t i = first; i < list.size(); ++i) numbers.push_back(evaluate(list[i]));
    return numbers;
  }

  int64_t address(const Json& pointer) const {
    return values_.at(pointer["base"]) + evaluate(pointer["byte_offset"]);
  }

  void encode(const Json& step, CUtensorMap& map) const {
    map = {};
    const auto extents = evaluate_all<cuuint64_t>(step["extents"]);
    if (std::count(extents.begin(), extents.end(), 0) > 0) return;
    auto strides = evaluate_all<cuuint64_t>(step["byte_strides"]);
    strides.push_back(0);  // The driver wants an array even for one dimension.
    auto* start = reinterpret_cast<void*>(address(step["address"]));  // NOLINT(*-no-int-to-ptr)
    const auto steps = evaluate_all<cuuint32_t>(step["element_strides"]);
    if (step["step"] == "im2col_map") {
      check(cuTensorMapEncodeIm2col(&map, step["data_type"], extents.size(), start, extents.data(),
                                    strides.data(), evaluate_all<int>(step["lower_corner"]).data(),
                                    evaluate_all<int>(step["upper_corner"]).data(),
                                    step["channels"], step["pixels"], steps.data(),
                                    step["interleave"], step["swizzle"], step["l2_promotion"],
                                    step["oob_fill"]));
      return;
    }
    check(cuTensorMapEncodeTiled(&map, step["data_type"], extents.size(), start, extents.data(),
                                 strides.data(), evaluate_all<cuuint32_t>(step["box"]).data(),
                                 steps.data(), step["interleave"], step["swizzle"],
                                 step["l2_promotion"], step["oob_fill"]));
  }

  void launch(const Json& step) {
    const std::string symbol = step["kernel"];
    const Json& kernels = plan_["kernels"];
    const Json& kernel = *std::find_if(kernels.begin(), kernels.end(),
                                       [&](const Json& each) { return each["symbol"] == symbol; });
    const auto grid = evaluate_all<int64_t>(step["grid"]);
    if (*std::min_element(grid.begin(), grid.end()) <= 0) return;
    const auto block = evaluate_all<unsigned>(kernel["block"]);
    const auto cluster = evaluate_all<unsigned>(kernel["cluster"]);

    CUlaunchAttribute attributes[2] = {};
    CUlaunchConfig config = {unsigned(grid[0]),
                             unsigned(grid[1]),
                             unsigned(grid[2]),
                             block[0],
                             block[1],
                             block[2],
                             unsigned(evaluate(step["shared_bytes"])),
                             stream_,
                             attributes,
                             0};
    const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
      attributes[config.numAttrs].id = id;
      return attributes[config.numAttrs++].value;
    };
    if (cluster[0] * cluster[1] * cluster[2] > 1)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {cluster[0], cluster[1], cluster[2]};
    if (kernel["cooperative"]) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;

    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, module_, symbol.c_str()));
    check(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             config.sharedMemBytes));
    if (kernel["persistent"]) {
      const int64_t column = grid[1] * grid[2] * cluster[0];
      const int64_t clusters = std::max<int64_t>(resident_blocks(function, config) / column, 1);
      config.gridDimX = std::min(grid[0], clusters * cluster[0]);
    }

    // On a little-endian host a word also holds a narrower integer.
    const Json& arguments = step["arguments"];
    std::vector<int64_t> words(arguments.size());
    std::vector<void*> parameters;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Json& argument = arguments[i];
      if (argument["kind"] == "tensor_map") {
        parameters.push_back(&maps_.at(argument["value"]));
        continue;
      }
      words[i] = argument["kind"] == "pointer"
                     ? address(argument)
                     : wrap(argument["type"], evaluate(argument["value"]));
      parameters.push_back(&words[i]);
    }
    check(cuLaunchKernelEx(&config, function, parameters.data(), nullptr));
  }

  static int64_t resident_blocks(CUfunction function, const CUlaunchConfig& config) {
    int count = 0;
    if (config.attrs[0].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& cluster = config.attrs[0].value.clusterDim;
      check(cuOccupancyMaxActiveClusters(&count, function, &config));
      return count * cluster.x * cluster.y * cluster.z;
    }
    CUdevice device = 0;
    int multiprocessors = 0;
    check(cuCtxGetDevice(&device));
    check(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    check(cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &count, function, config.blockDimX * config.blockDimY * config.blockDimZ,
        config.sharedMemBytes));
    return count * multiprocessors;
  }

  CUmodule module_;
  const Json& plan_;
  Launcher::Values values_;
  CUstream stream_;
  CUdeviceptr workspace_ = 0;
  std::map<std::string, CUtensorMap> maps_;
};

}  // namespace

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  throw std::runtime_error(name);
}

Launcher::Launcher(const std::string& fatbin, const std::string& manifest) {
  const Json file = Json::parse(manifest);
  if (file.at("format") != "tirc-launch-manifest" || file.at("version") != 1)
    throw std::runtime_error("this launcher reads version 1 of tirc's launch manifest");
  check(cuModuleLoadData(&module_, fatbin.data()));
  // The driver chose an image, and only one plan's kernels are in it.
  for (const Json& plan : file["plans"]) {
    const std::string symbol = plan["kernels"].at(0)["symbol"];
    CUfunction function = nullptr;
    if (cuModuleGetFunction(&function, module_, symbol.c_str()) == CUDA_SUCCESS)
      plan_ = std::make_unique<Json>(plan);
  }
  if (plan_) return;
  cuModuleUnload(module_);
  throw std::runtime_error("the manifest does not belong to this fatbin");
}

Launcher::~Launcher() { cuModuleUnload(module_); }

void Launcher::launch(const Values& arguments, CUstream stream) const {
  Call(module_, *plan_, arguments, stream).perform_all((*plan_)["steps"]);
}
