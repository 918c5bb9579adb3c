// Names for the operands of the operations in ir/ops.def that take several.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "codegen/device/emitter.h"

namespace tirc::codegen::device {

// A derived struct lists its members in the order of the operands, and each takes the next.
class Operands {
 public:
  explicit Operands(const ir::Call& call) : rest_(call.args) {}

 protected:
  const ir::Expr& next() { return rest_.consume_front(); }
  // Null where the call ends before it.
  ir::Expr next_if_given() { return rest_.empty() ? ir::Expr() : next(); }
  const ir::Address& next_address() { return address_operand(next()); }
  int64_t next_constant() { return constant_operand(next()); }
  // An operand that is there only for its type.
  ir::Type next_type() { return next().type(); }
  llvm::ArrayRef<ir::Expr> rest() const { return rest_; }

 private:
  llvm::ArrayRef<ir::Expr> rest_;
};

struct ShuffleOperands : Operands {
  using Operands::Operands;
  ir::Expr members = next(), value = next(), lane = next(), width = next();
};

// Of Ballot and MatchAny.
struct VoteOperands : Operands {
  using Operands::Operands;
  ir::Expr members = next(), value = next();
};

struct NamedBarrierOperands : Operands {
  using Operands::Operands;
  ir::Expr id = next(), threads = next(), vote = next_if_given();
};

struct MbarrierOperands : Operands {
  using Operands::Operands;
  ir::Address barrier = next_address();
  // Arrivals, bytes, a parity, a block's rank or a mask of blocks.
  ir::Expr argument = next_if_given();
};

struct CpAsyncOperands : Operands {
  using Operands::Operands;
  ir::Address shared = next_address(), global = next_address();
  int64_t bytes = next_constant();
  ir::Expr in_range = next();
};

struct TmaStoreOperands : Operands {
  using Operands::Operands;
  ir::Address shared = next_address();
  ir::Expr map = next();
  llvm::ArrayRef<ir::Expr> coordinates = rest();
};

struct TmaLoadOperands : Operands {
  explicit TmaLoadOperands(const ir::Call& call)
      : Operands(call),
        blocks(call.op == ir::Op::TmaLoadMulticast ? next() : ir::Expr()),
        tap(rest().take_back(rest().back().type().scalar == ir::Scalar::UInt16 ? 2 : 0)),
        coordinates(rest().drop_back(tap.size())) {}

  ir::Address shared = next_address();
  ir::Expr map = next();
  ir::Address barrier = next_address();
  ir::Expr blocks;               // The mask of a multicast.
  llvm::ArrayRef<ir::Expr> tap;  // Of an im2col map.
  llvm::ArrayRef<ir::Expr> coordinates;
};

struct RemoteLoadOperands : Operands {
  using Operands::Operands;
  ir::Address shared = next_address();
  ir::Expr rank = next();
};

struct RemoteStoreOperands : Operands {
  using Operands::Operands;
  ir::Address shared = next_address();
  ir::Expr value = next(), rank = next();
};

struct TryCancelOperands : Operands {
  using Operands::Operands;
  ir::Address reply = next_address(), barrier = next_address();
};

// Of ldmatrix and stmatrix.
struct MatrixMoveOperands : Operands {
  explicit MatrixMoveOperands(const ir::Call& call)
      : Operands(call), stored(call.op == ir::Op::StoreMatrix ? next() : ir::Expr()) {}

  ir::Address row = next_address();
  ir::Expr stored;
  bool is_transposed = next_constant() != 0;
};

struct MmaOperands : Operands {
  using Operands::Operands;
  ir::Type a_type = next_type(), b_type = next_type();
  ir::Expr a = next(), b = next(), c = next();
  ir::Expr metadata = next_if_given();  // Of mma.sp.
};

struct DescriptorOperands : Operands {
  using Operands::Operands;
  ir::Address start = next_address();
  int64_t leading_bytes = next_constant(), stride_bytes = next_constant();
  int64_t swizzle_bytes = next_constant();
};

// Of wgmma and tcgen05.mma.
struct AsyncMmaOperands : Operands {
  using Operands::Operands;
  ir::Expr accumulator = next();
  ir::Type a_type = next_type(), b_type = next_type();
  int64_t n = next_constant();
  ir::Expr a = next(), b = next(), accumulate = next();
  int64_t a_is_mn_major = next_constant(), b_is_mn_major = next_constant();
};

struct WgmmaOperands : AsyncMmaOperands {
  using AsyncMmaOperands::AsyncMmaOperands;
  ir::Expr metadata = next_if_given();  // If A is sparse.
};

struct Tcgen05MmaOperands : AsyncMmaOperands {
  using AsyncMmaOperands::AsyncMmaOperands;
  // With block scaling: where each matrix's scales are, and which byte of them to use.
  ir::Expr a_scales = next_if_given(), a_scale_byte = next_if_given();
  ir::Expr b_scales = next_if_given(), b_scale_byte = next_if_given();
};

struct WgmmaWaitOperands : Operands {
  using Operands::Operands;
  int64_t pending = next_constant();
  llvm::ArrayRef<ir::Expr> storages = rest();
};

// Of tcgen05.alloc, whose address is of the word that receives the columns', and tcgen05.dealloc.
struct TmemColumnsOperands : Operands {
  using Operands::Operands;
  ir::Expr address = next();
  int64_t columns = next_constant();
};

// Of tcgen05.st and tcgen05.cp: the source is registers, or a descriptor.
struct TmemWriteOperands : Operands {
  using Operands::Operands;
  ir::Expr address = next(), source = next();
};

}  // namespace tirc::codegen::device
