#include "runner/array.h"

#include <algorithm>
#include <cstring>

namespace tirc::runner {

std::string shape_text(const Extents& shape) {
  std::string text = "(";
  for (size_t axis = 0; axis < shape.size(); ++axis)
    text += (axis > 0 ? ", " : "") + std::to_string(shape[axis]);
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::optional<int64_t> byte_count(const Extents& shape, int64_t element_bytes) {
  int64_t bytes = element_bytes;
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) return std::nullopt;
  return std::count(shape.begin(), shape.end(), 0) > 0 ? 0 : bytes;
}

Extents row_major_strides(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

void copy_elements(const Extents& shape, int64_t element_bytes, char* to, const Extents& to_strides,
                   const char* from, const Extents& from_strides) {
  if (byte_count(shape, element_bytes) == 0) return;
  // Inner axes that are contiguous on both sides move as one run.
  size_t rank = shape.size();
  int64_t run = 1;
  while (rank > 0 && to_strides[rank - 1] == run && from_strides[rank - 1] == run)
    run *= shape[--rank];

  Extents index(rank, 0);
  int64_t to_offset = 0;
  int64_t from_offset = 0;
  const auto advance = [&] {
    for (size_t axis = rank; axis-- > 0;) {
      const int64_t step = index[axis] + 1 < shape[axis] ? 1 : -index[axis];
      index[axis] += step;
      to_offset += step * to_strides[axis];
      from_offset += step * from_strides[axis];
      if (step == 1) return true;
    }
    return false;
  };
  do {
    std::memcpy(to + to_offset * element_bytes, from + from_offset * element_bytes,
                run * element_bytes);
  } while (advance());
}

}  // namespace tirc::runner
