// Statements, from tile operations down to launches. Immutable, and each has a source location.
#pragma once

#include <optional>

#include "ir/expr.h"
#include "ir/layout.h"

namespace tirc::ir {

enum class StmtKind {
  Seq,
  Let,
  Allocate,
  Store,
  Evaluate,
  Assert,
  If,
  For,
  While,
  Parallel,
  Copy,
  Gemm,
  Reduce,
  Scan,
  ThreadSet,
  Kernel,
  MakeTensorMap,
  Launch,
  Block,
  AllReduce,
};

// A handle to a node, or null. To change one, copy its fields and call `with`.
class Stmt {
 public:
  Stmt() = default;
  template <class T>
  Stmt(T fields, Location location)
      : node_(std::make_shared<const Node<T>>(std::move(fields), std::move(location))) {}

  explicit operator bool() const { return node_ != nullptr; }
  StmtKind kind() const { return node_->kind; }
  const Location& location() const { return node_->location; }
  // Null if this is another kind of node.
  template <class T>
  const T* as() const {
    return node_ && kind() == T::kKind ? &static_cast<const Node<T>&>(*node_).fields : nullptr;
  }
  // Another statement at the same location.
  template <class T>
  Stmt with(T fields) const {
    return {std::move(fields), location()};
  }
  bool same_as(const Stmt& other) const { return node_ == other.node_; }
  const void* identity() const { return node_.get(); }

 private:
  struct Header {
    StmtKind kind;
    Location location;
  };
  template <class T>
  struct Node : Header {
    Node(T&& fields, Location&& location)
        : Header{T::kKind, std::move(location)}, fields(std::move(fields)) {}
    T fields;
  };

  std::shared_ptr<const Header> node_;
};

using Stmts = std::vector<Stmt>;

// Never directly inside another: make one with `seq`. What a Let, Allocate or MakeTensorMap defines
// lasts to the end of the body that it stands in.
struct Seq {
  static constexpr StmtKind kKind = StmtKind::Seq;
  Stmts stmts;
};

struct Let {
  static constexpr StmtKind kKind = StmtKind::Let;
  Var var;
  Expr value;
};

// A local or a fragment starts at zero each time that this is reached; other contents start
// undefined. Outside a kernel, a global storage is a temporary of the call.
struct Allocate {
  static constexpr StmtKind kKind = StmtKind::Allocate;
  Storage storage;
  std::optional<Layout> layout;  // The author's or inferred; row-major where there is none.
  int versions = 1;              // Copies that a pipeline rotates through.
  bool self_ordered = false;     // The pass that made it placed the synchronisation that it needs.
  int alignment = 16;            // In bytes.
  // Into the block's shared memory, once that is planned. A global storage that has 0 here is no
  // temporary but all of memory, and the offsets of its views come from addresses.
  Expr byte_offset;
  // May move inwards and shrink to the region touched. Its views are whole, but for an offset that
  // leads from the indices to another element of a Block's window.
  bool compactable = false;
  // Each (dim, factor, remainder) pads that stride, when the storage is compacted.
  std::vector<Shape> stride_alignments;
};

// A vector value is stored as a vector Load reads it.
struct Store {
  static constexpr StmtKind kKind = StmtKind::Store;
  View view;
  Exprs indices;
  Expr value;
};

struct Evaluate {
  static constexpr StmtKind kKind = StmtKind::Evaluate;
  Expr value;
};

// In a kernel it prints the message and traps; on the host it fails the call.
struct Assert {
  static constexpr StmtKind kKind = StmtKind::Assert;
  Expr condition;
  std::string message;
};

struct If {
  static constexpr StmtKind kKind = StmtKind::If;
  Expr condition;
  Stmt then_body;
  Stmt else_body;  // May be null.
};

enum class ForKind {
  Serial,
  Unrolled,
  Vectorized,
  VirtualThread,  // Each thread runs all the iterations, interleaved.
  // Bound to an axis of the launch. The outermost such loop is a kernel.
  BlockX,
  BlockY,
  BlockZ,
  ThreadX,
  ThreadY,
  ThreadZ,
};

// Counts from 0. The extent has the variable's type, is evaluated once, and may be negative.
struct For {
  static constexpr StmtKind kKind = StmtKind::For;
  Var var;
  Expr extent;
  Stmt body;
  ForKind loop_kind = ForKind::Serial;
  int stages = 0;  // A request to pipeline the loop this deep.
};

struct While {
  static constexpr StmtKind kKind = StmtKind::While;
  Expr condition;
  Stmt body;
};

// Independent iterations, spread over the thread set. The variables are int32 and count from 0.
struct Parallel {
  static constexpr StmtKind kKind = StmtKind::Parallel;
  std::vector<Var> vars;
  Exprs extents;
  Stmt body;
  std::optional<Layout> layout;  // Which thread runs which iteration.
};

// The regions' extents are equal once those that are the constant 1 are dropped. Values are cast.
// Past the source's shape it reads zero or the safe value; past the destination's it writes
// nothing. Where the regions overlap, the destination gets what the source held before.
struct Copy {
  static constexpr StmtKind kKind = StmtKind::Copy;
  Region source;
  Region destination;
  Op op = Op::TileCopy;  // A form of copy, or an atomic that combines into the destination.
  Expr barrier;          // The mbarrier that a TMA load completes on.
  Expr multicast;        // The mask of the cluster's blocks that a TMA load goes to, or null.
  bool paired = false;   // With CTA pairs, the barrier is that of the pair's first block.
  MemoryOrder order = MemoryOrder::Relaxed;  // Of an atomic.
  std::optional<Layout> layout;  // The author's choice of the thread that moves each element.
};

enum class WarpPolicy { Square, FullRow, FullColumn };

// c = (clear ? 0 : c) + a * b, on the regions' last two dimensions; their other extents are 1.
struct Gemm {
  static constexpr StmtKind kKind = StmtKind::Gemm;
  Region a;
  Region b;
  Region c;
  bool transpose_a = false;
  bool transpose_b = false;
  Expr clear;
  WarpPolicy policy = WarpPolicy::Square;
  Op op = Op::TileGemm;
  Expr barrier;  // The mbarrier that a GEMM into tensor memory completes on, or null.
  // Of a block-scaled GEMM: the Addresses of A's and B's scales in tensor memory, where along K
  // the GEMM starts, and how much of K one scale of A and one of B cover.
  Exprs scales;
  Expr first_k;
  Shape scale_depths;
  // One matrix of integers if A is 2:4 sparse and `a` holds only its kept half; else none. Each 4
  // bits of a row, from the lowest, give the places of two kept elements among four. A 32-bit
  // element counts as two.
  std::vector<Region> metadata;
  bool transpose_metadata = false;
};

// Combines along `dim`, in the destination's type, or in float32 for a sum of 16-bit floats.
// Without their extents of 1, the destination's extents are the source's other ones.
struct Reduce {
  static constexpr StmtKind kKind = StmtKind::Reduce;
  Region source;
  Region destination;
  int dim = 0;
  Op combine = Op::Add;
  bool absolute = false;  // Of the elements' absolute values.
  bool clear = true;      // Otherwise the old value is combined in, once.
};

// An inclusive running combination along `dim` of the source. Extents pair up as in a Copy.
struct Scan {
  static constexpr StmtKind kKind = StmtKind::Scan;
  Region source;
  Region destination;
  int dim = 0;
  Op combine = Op::Add;
  bool reverse = false;
};

// Runs the body in these threads of the block, which share its tile statements and barriers.
struct ThreadSet {
  static constexpr StmtKind kKind = StmtKind::ThreadSet;
  int first = 0;
  int count = 0;
  Stmt body;
};

struct KernelOptions {
  int min_blocks_per_sm = 0;  // 0 leaves it open.
  // The host launches no more blocks along x than the GPU holds at once; the body loops over the
  // rest.
  bool persistent = false;
  // A hint: sweep this many rows of the grid together, or columns if negative.
  int raster_panel = 0;
  int cluster = 1;  // Blocks in a cluster, along x.
  // It may start before the kernel ahead of it has ended, and calls GridDependencyWait itself.
  bool dependent_launch = false;
  bool cooperative = false;  // All its blocks must be resident at once.
  // Foreign code in it sees the launch, so its blocks and threads stay as the author numbered them.
  bool fixed_launch = false;
  // Two blocks share each GEMM into tensor memory, and each holds half of B's columns.
  bool cta_pairs = false;
  // Its blocks may wait for each other, and its grid was sized for this many SMs. Else 0.
  int assumed_sms = 0;
  // No optimisation may leave room for fewer blocks on a multiprocessor.
  int resident_blocks = 1;
  // This many blocks, which form a cluster, share the iterations of each tile's main loop.
  int splits = 1;
  bool forgoes_pairs = false;     // Its blocks are to form no clusters that share their fetches.
  int predicted_ns = 0;           // By the cost model, at typical sizes; 0 if it has no opinion.
  std::vector<std::string> plan;  // What the scheduler chose, a line each, for --report.
};

// A device region of a host function. One to three dimensions each, x first; variables are int32.
struct Kernel {
  static constexpr StmtKind kKind = StmtKind::Kernel;
  std::vector<Var> block_vars;
  Exprs grid;
  std::vector<Var> thread_vars;
  Shape threads;
  Stmt body;
  KernelOptions options;
};

// Defines `var` as a TMA descriptor of a global view; elements out of range read as zero.
// Passes write it where they need it, and the host/device split moves it to the host.
struct MakeTensorMap {
  static constexpr StmtKind kKind = StmtKind::MakeTensorMap;
  Var var;
  View view;
  Shape box;              // In the view's order, outermost first.
  int swizzle_bytes = 0;  // 0, 32, 64 or 128.
  // Makes it an im2col map of (image, row, column, channel), whose box is {pixels, 1, 1, channels}.
  // It holds where the first window of a row or column starts, how far past the last pixel the last
  // may start, and the step between them.
  Shape windows;
};

// Starts a DeviceFunction, unless the grid is empty. A tensor is passed as the Address of its
// start.
struct Launch {
  static constexpr StmtKind kKind = StmtKind::Launch;
  std::string kernel;
  Exprs grid;
  Expr shared_bytes;
  Exprs args;
};

// One instance of a computation, at these values of its axes. It means its body, in which
// `reduction_start()` is true where every reduced axis is 0.
struct Block {
  static constexpr StmtKind kKind = StmtKind::Block;
  std::string name;
  Exprs spatial;  // Instances that differ here are independent.
  Exprs reduced;
  Exprs ordered;                // Neither of those.
  std::vector<Region> windows;  // Touched, whatever indices the body shows.
  Stmt body;
};

// Combines `values` over the threads that differ only in the variables `threads`, and leaves the
// result in all of them. `values` and `others` are Loads of locals; the body folds the second into
// the first, in a way that commutes and associates.
struct AllReduce {
  static constexpr StmtKind kKind = StmtKind::AllReduce;
  Exprs threads;
  Exprs values;
  Exprs others;
  Stmt body;
};

// Splices in nested sequences and skips nulls. One statement gives itself, none an empty Seq.
Stmt seq(const Stmts& stmts);
// The statements of a body, whether or not it is a Seq.
Stmts statements(const Stmt& body);
bool is_empty(const Stmt& stmt);
// Calls an operation for its effect.
Stmt perform(const Location& location, Op op, Exprs args = {});
// `body` under `condition`, with no If where that is constant.
Stmt when(const Expr& condition, const Stmt& body);
// The call that `stmt` evaluates, if it is one of `op`.
const Call* as_call(const Stmt& stmt, Op op);

// A For or a While.
bool is_sequential_loop(const Stmt& stmt);
// A For over virtual threads, or over an axis of the launch.
bool is_bound_loop(const Stmt& stmt);
// A Kernel, or a bound loop that will become one.
bool is_device_code(const Stmt& stmt);
// The thread's place in its block.
Expr flat_thread(const Kernel& kernel);

}  // namespace tirc::ir
