#include "simulator/instructions/atomic.h"

#include "simulator/instructions/scalar.h"

namespace tirc::simulator {
namespace {

uint64_t reduce_floats(Reduction reduction, const Type& type, uint64_t old, uint64_t operand) {
  uint64_t result = 0;
  for (int shift = 0; shift < type.count * type.bits; shift += type.bits) {
    const double a = decode_float(old >> shift, type);
    const double b = decode_float(operand >> shift, type);
    const double value = reduction == Reduction::Add   ? a + b
                         : reduction == Reduction::Min ? real_minimum(a, b)
                                                       : real_maximum(a, b);
    result |= encode_float(value, type) << shift;
  }
  return result;
}

}  // namespace

Reduction take_reduction(Decoder& decoder) {
  return static_cast<Reduction>(
      decoder.take_one({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
}

uint64_t reduce(Reduction reduction, const Type& type, uint64_t old, uint64_t operand,
                uint64_t swap) {
  if (type.is_float() && reduction <= Reduction::Max) {
    return reduce_floats(reduction, type, old, operand);
  }
  const uint64_t a = extend(old, type);
  const uint64_t b = extend(operand, type);
  const bool is_less = type.is_signed() ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  switch (reduction) {
    case Reduction::Add:
      return a + b;
    case Reduction::Min:
      return is_less ? a : b;
    case Reduction::Max:
      return is_less ? b : a;
    case Reduction::And:
      return a & b;
    case Reduction::Or:
      return a | b;
    case Reduction::Xor:
      return a ^ b;
    case Reduction::Inc:
      return is_less ? a + 1 : 0;
    case Reduction::Dec:
      return a == 0 || a > b ? b : a - 1;
    case Reduction::CompareAndSwap:
      return a == b ? swap : a;
    case Reduction::Exchange:
      break;
  }
  return b;
}

Packet update(const Accessor& accessor, const Span& span, Reduction reduction, const Type& type,
              const Packet& operands, uint64_t swap) {
  const Packet old = load(accessor, span, Mode::Atomic);
  const uint64_t bytes = type.bytes();
  // A thread's addition of single precision to global memory has no subnormal numbers.
  const bool flushes = accessor.agent == Agent::Thread && span.space == Space::Global &&
                       type.is_f32() && reduction == Reduction::Add;
  const auto flush = [&](uint64_t bits) {
    return flushes ? encode_float(flush_subnormal(decode_float(bits, type), type.format), type)
                   : bits;
  };
  Packet result;
  for (uint64_t at = 0; at < span.bytes; at += bytes) {
    // Storing half a byte starts with an `and`, which needs nothing of the bits that it clears.
    const bool needs_old = reduction != Reduction::Exchange && reduction != Reduction::And;
    const bool is_undefined =
        operands.undefined_at(at, bytes) || (needs_old && old.undefined_at(at, bytes));
    result.put(at, bytes,
               flush(reduce(reduction, type, flush(old.bits_at(at, bytes)),
                            flush(operands.bits_at(at, bytes)), swap)),
               is_undefined ? ~0ULL : 0);
  }
  store(accessor, span, result, Mode::Atomic);
  return old;
}

}  // namespace tirc::simulator
