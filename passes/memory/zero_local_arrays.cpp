// Every local starts at zero. The code generator sees to that for those in registers, where a zero
// that is never read costs nothing. An array in the stack frame needs stores, so it gets them only
// if it may be read before it is written:
//
//   counts = allocate(int32, [64])            counts = allocate(int32, [64])
//   counts[n] += 1                    ->      counts[0] = 0; ...; counts[63] = 0
//                                             counts[n] += 1
#include "ir/local_arrays.h"
#include "passes/analysis/first_values.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Stores at constant indices let LLVM put an array back in registers once foreign code is inlined.
constexpr int64_t kMostUnrolledStores = 256;

Stmt zero_fill(const Storage& storage, int64_t bytes, const Location& location) {
  const Type word = bytes % kUInt32.bytes() == 0 ? kUInt32 : Type{Scalar::UInt8};
  const int64_t count = bytes / word.bytes();
  const auto zero = [&](const Expr& index) {
    return Stmt(Store{{storage, word, {int32(count)}}, {index}, constant(word, 0)}, location);
  };
  if (count > kMostUnrolledStores) {
    const Var index("i", kInt32);
    return {For{index, int32(count), zero(index)}, location};
  }
  Stmts stores;
  for (int64_t index = 0; index < count; ++index) stores.push_back(zero(int32(index)));
  return seq(stores);
}

}  // namespace

void zero_local_arrays(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    const auto arrays = locals_in_memory(kernel);
    if (arrays.empty()) return kernel;
    return rewrite(kernel, [&](const Stmt& body) {
      if (!body.as<Seq>()) return body;
      Stmts stmts;
      for (const Stmt& stmt : body.as<Seq>()->stmts) {
        stmts.push_back(stmt);
        if (!stmt.as<Allocate>() || !arrays.contains(stmt.as<Allocate>()->storage->id)) continue;
        const Storage& storage = stmt.as<Allocate>()->storage;
        if (const std::optional<int64_t> bytes = constant_bytes(storage);
            bytes && !is_written_first(body, storage))
          stmts.push_back(zero_fill(storage, *bytes, stmt.location()));
      }
      return seq(stmts);
    });
  });
}

}  // namespace tirc::passes
