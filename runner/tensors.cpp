#include "runner/tensors.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "codegen/toolkit/files.h"
#include "ir/printer.h"
#include "runner/elements.h"
#include "runner/npy.h"
#include "runner/sizes.h"

namespace tirc::runner {
namespace {

using toolkit::fail;

// A vector type adds an innermost axis to a file's shape.
Extents file_shape(Extents shape, ir::Type type) {
  if (type.lanes > 1) shape.push_back(type.lanes);
  return shape;
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text, ir::Type type) {
  if (text == "True" || text == "true") return 1;
  if (text == "False" || text == "false") return 0;
  if (type.scalar == ir::Scalar::UInt64) return parse_number<uint64_t>(text);
  const std::optional<int64_t> value = parse_number<int64_t>(text);
  return value && ir::wrap_to(type, *value) == *value ? value : std::nullopt;
}

class Preparer {
 public:
  Preparer(const std::vector<ir::Parameter>& parameters, uint64_t seed)
      : parameters_(parameters), seed_(seed) {}

  void add_input(const Assignment& input) {
    const ir::Parameter& parameter = find(input.name, "--in");
    if (arrays_.contains(input.name) || scalars_.contains(input.name))
      fail(fmt::format("--in gives '{}' twice", input.name));
    if (parameter.tensor)
      add_array(parameter, input.value);
    else
      add_scalar(parameter, input.value);
  }

  void add_output(const Assignment& output) {
    if (!find(output.name, "--out").tensor)
      fail(fmt::format("--out needs a tensor, but '{}' is a scalar", output.name));
    output_files_[output.name].push_back(output.value);
  }

  Arguments finish() {
    infer_extents();
    for (const ir::Parameter& parameter : parameters_)
      if (arrays_.contains(parameter.name)) check_shape(parameter);
    infer_strides();
    Arguments arguments;
    for (const ir::Parameter& parameter : parameters_) {
      if (parameter.tensor)
        arguments.tensors.push_back(make_tensor(parameter, arguments.values.size()));
      arguments.values.push_back(parameter.tensor ? tirc_value{} : scalar_value(parameter));
    }
    return arguments;
  }

 private:
  const ir::Parameter& find(const std::string& name, std::string_view flag) const {
    std::string names;
    for (const ir::Parameter& parameter : parameters_) {
      if (parameter.name == name) return parameter;
      names += (names.empty() ? "" : ", ") + parameter.name;
    }
    fail(fmt::format("{} names '{}', which is not a parameter; the kernel takes ({})", flag, name,
                     names));
  }

  void add_scalar(const ir::Parameter& parameter, const std::string& text) {
    const ir::Type type = parameter.scalar.type();
    if (type.is_float()) {
      if (const auto real = parse_number<double>(text)) scalars_[parameter.name].real = *real;
    } else if (const std::optional<int64_t> integer = parse_integer(text, type)) {
      if (parameter.role == ir::ParameterRole::Size && *integer < 0)
        fail(fmt::format("the size '{}' cannot be negative", parameter.name));
      scalars_[parameter.name].integer = *integer;
      sizes_.set(parameter.scalar, *integer);
    }
    if (!scalars_.contains(parameter.name))
      fail(fmt::format("parameter '{}' is a scalar of type {}, which cannot hold '{}'",
                       parameter.name, type.name(), text));
  }

  void add_array(const ir::Parameter& parameter, const std::string& path) {
    const std::string subject =
        fmt::format("the file '{}' for parameter '{}'", path, parameter.name);
    if (toolkit::real_path(path).empty() && !path.starts_with("/dev/"))
      fail(subject + " does not exist");
    Array array = parse_npy(toolkit::read_file(path), subject);
    const ir::Type type = parameter.tensor->type;
    if (array.type != file_type(type))
      fail(fmt::format("parameter '{}' has type {}{}, but '{}' holds {}", parameter.name,
                       type.name(),
                       type == file_type(type) ? "" : ", given as " + file_type(type).name(), path,
                       array.type.name()));
    arrays_[parameter.name] = std::move(array);
  }

  // A count of 4-bit elements is halved to give bytes, and is never odd.
  void solve_packed(const ir::Parameter& parameter, const Equation& equation) {
    if (parameter.tensor->type.scalar != ir::Scalar::UInt8) return;
    const ir::Call* half = ir::as_call(equation.expr, ir::Op::FloorDiv);
    if (half && ir::is_int(half->args[1], 2)) sizes_.solve({{half->args[0], 2 * equation.value}});
  }

  void infer_extents() {
    std::vector<Equation> equations;
    for (const ir::Parameter& parameter : parameters_) {
      if (!arrays_.contains(parameter.name)) continue;
      const Extents& given = arrays_.at(parameter.name).shape;
      const ir::Exprs& shape = parameter.tensor->shape;
      if (given.size() != shape.size() + (parameter.tensor->type.lanes > 1)) fail_shape(parameter);
      for (size_t axis = 0; axis < shape.size(); ++axis)
        equations.push_back({shape[axis], given[axis]});
    }
    sizes_.solve(equations);
    for (const ir::Parameter& parameter : parameters_)
      if (arrays_.contains(parameter.name) && !parameter.tensor->shape.empty())
        solve_packed(parameter,
                     {parameter.tensor->shape.back(), arrays_.at(parameter.name).shape.back()});
  }

  // A stride that is still open makes its tensor as dense as the inner axes allow.
  void infer_strides() {
    for (const ir::Parameter& parameter : parameters_) {
      if (!parameter.tensor) continue;
      const ir::Exprs& strides = parameter.tensor->strides;
      const Extents shape = evaluate(parameter.tensor->shape, parameter);
      int64_t span = 1;
      const auto cover = [&](size_t axis) {
        span = std::max(span, sizes_.evaluate(strides[axis]).value_or(0) * shape[axis]);
      };
      for (size_t axis = 0; axis < strides.size(); ++axis) cover(axis);
      for (size_t axis = strides.size(); axis-- > 0;) {
        sizes_.solve({{strides[axis], span}});
        solve_packed(parameter, {strides[axis], span});
        cover(axis);
      }
    }
  }

  [[noreturn]] void fail_shape(const ir::Parameter& parameter) const {
    std::string wanted;
    for (const ir::Expr& extent : parameter.tensor->shape) {
      wanted += (wanted.empty() ? "" : ", ") + ir::to_string(extent);
      const std::optional<int64_t> value = sizes_.evaluate(extent);
      if (value && !ir::as_int(extent)) wanted += fmt::format(" = {}", *value);
    }
    if (const int lanes = parameter.tensor->type.lanes; lanes > 1)
      wanted += fmt::format("{}{}", wanted.empty() ? "" : ", ", lanes);
    fail(fmt::format("parameter '{}' has shape ({}), but its array has shape {}", parameter.name,
                     wanted, shape_text(arrays_.at(parameter.name).shape)));
  }

  void check_shape(const ir::Parameter& parameter) const {
    const Extents shape = evaluate(parameter.tensor->shape, parameter);
    if (file_shape(shape, parameter.tensor->type) != arrays_.at(parameter.name).shape)
      fail_shape(parameter);
  }

  Extents evaluate(const ir::Exprs& exprs, const ir::Parameter& parameter) const {
    Extents values;
    for (const ir::Expr& expr : exprs) {
      if (const std::optional<ir::Var> unknown = sizes_.first_unknown(expr))
        fail(
            fmt::format("the arrays do not determine '{0}', which parameter '{1}' needs; give it "
                        "with --in {0}=VALUE",
                        name_of(*unknown), parameter.name));
      values.push_back(sizes_.evaluate(expr).value_or(-1));
      if (values.back() < 0)
        fail(fmt::format("parameter '{}' has no valid extent or stride for '{}'", parameter.name,
                         ir::to_string(expr)));
    }
    return values;
  }

  std::string name_of(const ir::Var& var) const {
    for (const ir::Parameter& parameter : parameters_)
      if (parameter.scalar.same_as(var)) return parameter.name;
    return var.name();
  }

  tirc_value scalar_value(const ir::Parameter& parameter) const {
    if (scalars_.contains(parameter.name)) return scalars_.at(parameter.name);
    if (sizes_.first_unknown(parameter.scalar))
      fail(fmt::format("parameter '{0}' needs a value; give it with --in {0}=VALUE",
                       parameter.name));
    return {.integer = sizes_.evaluate(parameter.scalar).value()};
  }

  // From its first element to its last.
  static int64_t span_bytes(const Tensor& tensor) {
    constexpr int64_t kMostBytes = int64_t{1} << 40;
    const int64_t dense = byte_count(tensor.shape, tensor.type.bytes()).value_or(INT64_MAX);
    if (dense == 0) return 0;
    __int128_t elements = 1;
    for (size_t axis = 0; axis < tensor.shape.size() && dense <= kMostBytes; ++axis)
      elements += static_cast<__int128_t>(tensor.shape[axis] - 1) * tensor.strides[axis];
    if (dense > kMostBytes || elements * tensor.type.bytes() > kMostBytes)
      fail(fmt::format("parameter '{}' of shape {} is too large to allocate", tensor.name,
                       shape_text(tensor.shape)));
    return static_cast<int64_t>(elements) * tensor.type.bytes();
  }

  Tensor make_tensor(const ir::Parameter& parameter, size_t position) {
    const ir::StorageFields& storage = *parameter.tensor;
    Tensor tensor = {parameter.name, position, storage.type, evaluate(storage.shape, parameter)};
    const Extents dense = row_major_strides(tensor.shape);
    tensor.strides = storage.strides.empty() ? dense : evaluate(storage.strides, parameter);
    tensor.output_files = output_files_[parameter.name];
    const int64_t bytes = span_bytes(tensor);
    const auto given = arrays_.extract(parameter.name);
    if (!given && tensor.output_files.empty()) {
      constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;
      tensor.bytes =
          random_elements(tensor.type, bytes / tensor.type.bytes(), seed_ * kSpread + position);
      return tensor;
    }
    tensor.bytes.assign(bytes, poison_byte(tensor.type));
    tensor.initialized = !given.empty();
    if (given) {
      const std::string elements = from_file_elements(tensor.type, std::move(given.mapped().bytes));
      copy_elements(tensor.shape, tensor.type.bytes(), tensor.bytes.data(), tensor.strides,
                    elements.data(), dense);
    }
    return tensor;
  }

  const std::vector<ir::Parameter>& parameters_;
  uint64_t seed_;
  Sizes sizes_;
  std::map<std::string, Array> arrays_;
  std::map<std::string, tirc_value> scalars_;
  std::map<std::string, std::vector<std::string>> output_files_;
};

}  // namespace

Arguments prepare_arguments(const std::vector<ir::Parameter>& parameters,
                            const std::vector<Assignment>& inputs,
                            const std::vector<Assignment>& outputs, uint64_t seed) {
  Preparer preparer(parameters, seed);
  for (const Assignment& input : inputs) preparer.add_input(input);
  for (const Assignment& output : outputs) preparer.add_output(output);
  return preparer.finish();
}

Tensor compacted(Tensor tensor) {
  Extents dense = row_major_strides(tensor.shape);
  if (tensor.strides == dense) return tensor;
  std::string elements(byte_count(tensor.shape, tensor.type.bytes()).value(), 0);
  copy_elements(tensor.shape, tensor.type.bytes(), elements.data(), dense, tensor.bytes.data(),
                tensor.strides);
  tensor.bytes = std::move(elements);
  tensor.strides = std::move(dense);
  return tensor;
}

Array to_array(const Tensor& tensor) {
  return {file_type(tensor.type), file_shape(tensor.shape, tensor.type),
          to_file_elements(tensor.type, compacted(tensor).bytes)};
}

}  // namespace tirc::runner
