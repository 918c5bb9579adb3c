// Most pairs of tensors lie in separate ranges of addresses, which one comparison shows. Strided
// views of one buffer, such as its even and its odd columns, share a range but no byte. They have
// a byte in common exactly if
//
//   (a byte's offset in the lower tensor) - (a byte's offset in the upper) = upper - lower
//
// Counting the upper tensor's offsets back from its last byte makes both signs positive, so the
// question is whether a number is a sum of bounded multiples of the strides.
#include "runtime/overlap.h"

#include <alloca.h>

#include <algorithm>
#include <numeric>

#include "runtime/error.h"

namespace tirc::runtime {
namespace {

struct Tensor {
  uintptr_t address;
  int64_t span;
  int64_t element_bytes;
  uint32_t rank;
  const int64_t* extents;
  const int64_t* strides;  // In elements.
};

Tensor tensor_at(const TensorMemory& tensors, uint32_t index) {
  const tirc_parameter& parameter = *tensors.entry.parameters[index];
  const int64_t* extents = tensors.geometry + parameter.first_extent;
  return {reinterpret_cast<uintptr_t>(tensors.arguments[index].pointer),
          tensors.spans[index],
          parameter.type_bits * parameter.type_lanes / 8,
          parameter.rank,
          extents,
          extents + parameter.rank};
}

bool ranges_meet(const void* a, int64_t a_bytes, const void* b, int64_t b_bytes) {
  const uintptr_t distance = reinterpret_cast<uintptr_t>(b) - reinterpret_cast<uintptr_t>(a);
  return (distance < static_cast<uintptr_t>(a_bytes) && b_bytes > 0) ||
         (-distance < static_cast<uintptr_t>(b_bytes) && a_bytes > 0);
}

// The sums of `stride * count`, over terms whose counts each run from 0 to `most`.
class StrideSums {
 public:
  struct Term {
    int64_t stride;
    int64_t most;
    int64_t reach = 0;    // The largest sum of this term and those before it.
    int64_t divisor = 0;  // Of all such sums.
  };

  // `room` has a Term for each that will be added.
  explicit StrideSums(Term* room) : terms_(room) {}

  void add(int64_t stride, int64_t most) {
    if (stride == 0 || most == 0) return;
    int place = count_++;
    for (; place > 0 && terms_[place - 1].stride > stride; --place)
      terms_[place] = terms_[place - 1];
    terms_[place] = {stride, most};
  }

  void add_bytes_of(const Tensor& tensor) {
    add(1, tensor.element_bytes - 1);
    for (uint32_t axis = 0; axis < tensor.rank; ++axis) {
      if (tensor.extents[axis] > 1)
        add(tensor.strides[axis] * tensor.element_bytes, tensor.extents[axis] - 1);
    }
  }

  // Also true if the search grows too long, which takes strides that no slicing gives.
  bool may_include(int64_t sum) {
    merge_terms();
    // The larger strides add only multiples of their divisor, so the smaller must make up the rest.
    int64_t divisor = 0;
    for (int i = count_ - 1; i > 0; --i) {
      divisor = std::gcd(divisor, terms_[i].stride);
      if (sum % divisor > terms_[i - 1].reach) return false;
    }
    return search(count_, sum);
  }

  // Whether each stride steps over all that the smaller ones reach, so that no sum comes twice.
  bool is_nested() const {
    int64_t reach = 0;
    for (int i = 0; i < count_; ++i) {
      int64_t own = 0;
      if (terms_[i].stride <= reach ||
          __builtin_mul_overflow(terms_[i].stride, terms_[i].most, &own) ||
          __builtin_add_overflow(reach, own, &reach)) {
        return false;
      }
    }
    return true;
  }

 private:
  // A term whose steps the one before it fills without a gap only lengthens that one.
  void merge_terms() {
    int kept = 0;
    for (int i = 0; i < count_; ++i) {
      const Term term = terms_[i];
      Term* last = kept > 0 ? &terms_[kept - 1] : nullptr;
      if (last != nullptr && term.stride % last->stride == 0 &&
          term.stride / last->stride <= last->most + 1) {
        last->most += term.stride / last->stride * term.most;
        last->reach += term.stride * term.most;
      } else {
        terms_[kept++] = {term.stride, term.most,
                          term.stride * term.most + (last != nullptr ? last->reach : 0),
                          std::gcd(term.stride, last != nullptr ? last->divisor : 0)};
      }
    }
    count_ = kept;
  }

  // Among the first `count` terms.
  bool search(int count, int64_t sum) {
    if (count == 0) return sum == 0;
    const Term& term = terms_[count - 1];
    if (sum > term.reach || sum % term.divisor != 0) return false;
    const int64_t reach_of_rest = count > 1 ? terms_[count - 2].reach : 0;
    for (int64_t times = std::min(term.most, sum / term.stride);
         times >= 0 && sum - times * term.stride <= reach_of_rest; --times) {
      if (--steps_left_ < 0 || search(count - 1, sum - times * term.stride)) return true;
    }
    return false;
  }

  Term* terms_;
  int count_ = 0;
  int steps_left_ = 1 << 20;
};

// Their ranges meet.
bool share_a_byte(const Tensor& a, const Tensor& b) {
  const Tensor& lower = a.address <= b.address ? a : b;
  const Tensor& upper = a.address <= b.address ? b : a;
  const size_t room = (a.rank + b.rank + 2) * sizeof(StrideSums::Term);
  StrideSums sums(static_cast<StrideSums::Term*>(alloca(room)));
  sums.add_bytes_of(a);
  sums.add_bytes_of(b);
  return sums.may_include(static_cast<int64_t>(upper.address - lower.address) + upper.span - 1);
}

// Whether elements of two tensors of one rank and start meet only where their indices are equal.
bool have_same_elements(const Tensor& a, const Tensor& b) {
  StrideSums sums(static_cast<StrideSums::Term*>(alloca(a.rank * sizeof(StrideSums::Term))));
  for (uint32_t axis = 0; axis < a.rank; ++axis) {
    const Tensor& longer = a.extents[axis] >= b.extents[axis] ? a : b;
    if (longer.extents[axis] == 1) continue;
    const bool both_step = std::min(a.extents[axis], b.extents[axis]) > 1;
    if (longer.strides[axis] == 0 || (both_step && a.strides[axis] != b.strides[axis]))
      return false;
    sums.add(longer.strides[axis], longer.extents[axis] - 1);
  }
  return sums.is_nested();
}

tirc_status check_rule(const TensorMemory& tensors, const tirc_overlap_rule& rule) {
  const Tensor written = tensor_at(tensors, rule.written), other = tensor_at(tensors, rule.other);
  if (written.address == other.address) {
    if (rule.allowed == TIRC_OVERLAP_SAME_START) return TIRC_OK;
    if (rule.allowed == TIRC_OVERLAP_SAME_ELEMENTS && have_same_elements(written, other))
      return TIRC_OK;
  } else if (!share_a_byte(written, other)) {
    return TIRC_OK;
  }
  static constexpr const char* kExceptions[] = {"", " unless it has the same address and strides",
                                                " unless it has the same address"};
  const tirc_entry& entry = tensors.entry;
  return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
              "'%s' is written, so it must not overlap '%s'%s, but they are %p and %p",
              entry.parameters[rule.written]->name, entry.parameters[rule.other]->name,
              kExceptions[rule.allowed], tensors.arguments[rule.written].pointer,
              tensors.arguments[rule.other].pointer);
}

}  // namespace

tirc_status check_overlaps(const TensorMemory& tensors) {
  if (tensors.entry.abi_version < 2) return TIRC_OK;
  for (uint64_t i = 0; i < tensors.entry.overlap_rule_count; ++i) {
    const tirc_overlap_rule& rule = tensors.entry.overlap_rules[i];
    if (ranges_meet(tensors.arguments[rule.written].pointer, tensors.spans[rule.written],
                    tensors.arguments[rule.other].pointer, tensors.spans[rule.other])) {
      TIRC_RETURN_IF_FAILED(check_rule(tensors, rule));
    }
  }
  return TIRC_OK;
}

tirc_status check_workspace_overlaps(const TensorMemory& tensors, const void* workspace,
                                     int64_t bytes) {
  if (tensors.entry.abi_version < 2) return TIRC_OK;
  const Tensor scratch{reinterpret_cast<uintptr_t>(workspace), bytes, bytes, 0, nullptr, nullptr};
  for (uint32_t i = 0; i < tensors.entry.parameter_count; ++i) {
    if (!ranges_meet(workspace, bytes, tensors.arguments[i].pointer, tensors.spans[i]) ||
        !share_a_byte(scratch, tensor_at(tensors, i))) {
      continue;
    }
    return fail(tensors.entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                "'workspace' must not overlap '%s', but they are %p and %p",
                tensors.entry.parameters[i]->name, workspace, tensors.arguments[i].pointer);
  }
  return TIRC_OK;
}

}  // namespace tirc::runtime
