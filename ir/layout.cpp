#include "ir/layout.h"

#include <algorithm>
#include <bit>

#include "ir/builder.h"

namespace tirc::ir {
namespace {

int64_t digit_product(const Digits& digits) {
  int64_t product = 1;
  for (const Digit& digit : digits) product *= digit.extent;
  return product;
}

Digits digits_of(const Layout& layout, int dim) {
  Digits found;
  for (const Digits* list : {&layout.thread, &layout.slot})
    for (const Digit& digit : *list)
      if (digit.dim == dim && digit.extent != 1) found.push_back(digit);
  return found;
}

// These serve both numbers and expressions.

template <class Number>
void add_digits(const Digits& digits, const Number& index, std::vector<Number>& element) {
  int64_t place = 1;
  for (const Digit& digit : digits) {
    if (digit.dim != Digit::kReplica)
      element[digit.dim] = element[digit.dim] + index / place % digit.extent * digit.stride;
    place *= digit.extent;
  }
}

template <class Number>
Number unswizzled_slot(const Layout& layout, const std::vector<Number>& element, Number slot) {
  int64_t place = 1;
  for (const Digit& digit : layout.slot) {
    Number value = element[digit.dim] / digit.stride;
    if (digit.stride * digit.extent < layout.padded_extent(digit.dim)) value = value % digit.extent;
    slot = slot + value * place;
    place *= digit.extent;
  }
  return slot;
}

// Written as a sum, so that constant parts of `slot` can be simplified out of the XOR.
template <class Number>
Number apply_swizzle(const Swizzle& swizzle, const Number& slot) {
  if (swizzle.bits == 0) return slot;
  const int64_t unit = int64_t{1} << swizzle.base, count = int64_t{1} << swizzle.bits;
  const Number piece = slot / unit % count, row = slot / (unit << swizzle.shift) % count;
  return slot / (unit * count) * (unit * count) + slot % unit + (piece ^ row) * unit;
}

Digits merge_digits(const Digits& digits) {
  Digits merged;
  for (Digit digit : digits) {
    if (digit.extent == 1) continue;
    if (digit.dim == Digit::kReplica) digit.stride = 0;
    if (!merged.empty() && merged.back().dim == digit.dim &&
        merged.back().stride * merged.back().extent == digit.stride)
      merged.back().extent *= digit.extent;
    else
      merged.push_back(digit);
  }
  return merged;
}

}  // namespace

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

int64_t Layout::threads() const { return digit_product(thread); }
int64_t Layout::slots() const { return digit_product(slot); }
int64_t Layout::padded_extent(int dim) const { return digit_product(digits_of(*this, dim)); }
bool Layout::is_replicated() const { return padded_extent(Digit::kReplica) > 1; }

bool Layout::is_padded() const {
  for (int dim = 0; dim < shape.size(); ++dim)
    if (padded_extent(dim) != shape[dim]) return true;
  return false;
}

bool Layout::is_well_formed() const {
  const int rank = shape.size();
  for (const Digit& digit : thread)
    if (digit.extent < 1 || digit.dim < Digit::kReplica || digit.dim >= rank) return false;
  for (const Digit& digit : slot)
    if (digit.extent < 1 || digit.dim < 0 || digit.dim >= rank || digit.stride < 1) return false;
  for (int dim = 0; dim < rank; ++dim) {
    Digits digits = digits_of(*this, dim);
    std::sort(digits.begin(), digits.end(),
              [](const Digit& a, const Digit& b) { return a.stride < b.stride; });
    int64_t counted = 1;
    for (const Digit& digit : digits) {
      if (digit.stride != counted) return false;
      counted *= digit.extent;
    }
    if (counted < shape[dim]) return false;
  }
  return swizzle.bits == 0 ||
         (swizzle.shift >= swizzle.bits && slots() % (1 << (swizzle.base + swizzle.bits)) == 0);
}

Shape Layout::coordinates(int64_t thread_index, int64_t slot_index) const {
  Shape element(shape.size());
  add_digits(thread, thread_index, element);
  add_digits(slot, apply_swizzle(swizzle, slot_index), element);
  return element;
}

Exprs Layout::coordinates(const Expr& thread_index, const Expr& slot_index) const {
  Exprs element(shape.size(), int32(0));
  add_digits(thread, thread_index, element);
  add_digits(slot, apply_swizzle(swizzle, slot_index), element);
  return element;
}

int64_t Layout::slot_of(const Shape& element) const {
  return apply_swizzle(swizzle, unswizzled_slot(*this, element, int64_t{0}));
}

Expr Layout::slot_of(const Exprs& element) const {
  return apply_swizzle(swizzle, unswizzled_slot(*this, element, int32(0)));
}

Expr Layout::is_first_replica(const Expr& thread_index) const {
  Expr first = boolean(true);
  int64_t place = 1;
  for (const Digit& digit : thread) {
    if (digit.dim == Digit::kReplica)
      first = logical_and(first, eq(thread_index / place % digit.extent, 0));
    place *= digit.extent;
  }
  return first;
}

int64_t Layout::contiguous_run(int dim) const {
  const Digits digits = merge_digits(slot);
  if (digits.empty() || digits[0].dim != dim || digits[0].stride != 1) return 1;
  return swizzle.bits ? std::min(digits[0].extent, int64_t{1} << swizzle.base) : digits[0].extent;
}

Layout canonical(Layout layout) {
  layout.thread = merge_digits(layout.thread);
  layout.slot = merge_digits(layout.slot);
  return layout;
}

Layout without_dim(const Layout& layout, int dim) {
  Layout result = layout;
  result.shape.erase(result.shape.begin() + dim);
  std::erase_if(result.slot, [&](const Digit& digit) { return digit.dim == dim; });
  for (Digits* list : {&result.thread, &result.slot}) {
    for (Digit& digit : *list) {
      if (digit.dim == dim)
        digit = {digit.extent};
      else if (digit.dim > dim)
        --digit.dim;
    }
  }
  return canonical(result);
}

Layout row_major_layout(const Shape& shape) {
  Layout layout{shape};
  for (int dim = shape.size(); dim-- > 0;) layout.slot.push_back({shape[dim], dim, 1});
  return canonical(layout);
}

Layout replicated_layout(const Shape& shape, int64_t threads) {
  Layout layout = row_major_layout(shape);
  layout.thread = {{threads}};
  return canonical(layout);
}

Layout swizzled_layout(const Shape& shape, Type type, int row_bytes) {
  const int last = shape.size() - 1;
  const int64_t width = row_bytes / type.bytes();
  TIRC_CHECK(last >= 1 && shape[last] % width == 0, "cannot swizzle by {} bytes", row_bytes);
  Layout layout{shape};
  layout.slot = {{width, last, 1},
                 {(shape[last - 1] + 7) / 8 * 8, last - 1, 1},
                 {shape[last] / width, last, width}};
  for (int dim = last - 1; dim-- > 0;) layout.slot.push_back({shape[dim], dim, 1});
  layout.swizzle = {std::countr_zero(row_bytes / 16U), std::countr_zero(16U / type.bytes()), 3};
  return canonical(layout);
}

int widest_swizzle(const Shape& shape, Type type) {
  if (shape.size() < 2) return 0;
  for (const int row_bytes : {128, 64, 32})
    if (shape.back() * type.bytes() % row_bytes == 0) return row_bytes;
  return 0;
}

}  // namespace tirc::ir
