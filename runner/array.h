// Arrays in the host's memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/type.h"

namespace tirc::runner {

using Extents = std::vector<int64_t>;

// Row-major, in the host's byte order.
struct Array {
  ir::Type type;  // One lane.
  Extents shape;
  std::string bytes;
};

// As Python writes a tuple: "(3,)".
std::string shape_text(const Extents& shape);
// Null if it overflows.
std::optional<int64_t> byte_count(const Extents& shape, int64_t element_bytes);
Extents row_major_strides(const Extents& shape);

// Strides count elements.
void copy_elements(const Extents& shape, int64_t element_bytes, char* to, const Extents& to_strides,
                   const char* from, const Extents& from_strides);

}  // namespace tirc::runner
