// Turns `--in` and `--out` into the arguments of an entry, and its results into files.
#pragma once

#include <string>
#include <vector>

#include "ir/function.h"
#include "runner/array.h"
#include "tirc/abi.h"

namespace tirc::runner {

// NAME=VALUE: a file for a tensor, a number for a scalar.
struct Assignment {
  std::string name;
  std::string value;
};

// A tensor argument, laid out as the kernel wants it.
struct Tensor {
  std::string name;
  size_t position = 0;  // Among the arguments.
  ir::Type type;
  Extents shape;
  Extents strides;
  std::string bytes;
  bool initialized = true;  // False when it holds poison.
  std::vector<std::string> output_files;
};

struct Arguments {
  std::vector<tirc_value> values;  // The tensors' pointers are for a device to fill in.
  std::vector<Tensor> tensors;
};

// Throws CompileError, naming the parameter at fault.
Arguments prepare_arguments(const std::vector<ir::Parameter>& parameters,
                            const std::vector<Assignment>& inputs,
                            const std::vector<Assignment>& outputs, uint64_t seed);

// The same elements, row-major with nothing between them.
Tensor compacted(Tensor tensor);
// The tensor's elements, as a file holds them.
Array to_array(const Tensor& tensor);

}  // namespace tirc::runner
