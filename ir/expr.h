// Expressions: immutable, typed, shared. Also the storages and views that they address.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/op.h"
#include "ir/type.h"

namespace tirc::ir {

enum class ExprKind { IntImm, FloatImm, StringImm, TypeLiteral, Variable, Load, Address, Call };

// A handle to a node, or null. `Expr(kInt32, IntImm{3})` makes exactly that node; the functions in
// builder.h fold constants and work out types.
class Expr {
 public:
  Expr() = default;
  template <class T>
  Expr(Type type, T fields) : node_(std::make_shared<const Node<T>>(type, std::move(fields))) {}

  explicit operator bool() const { return node_ != nullptr; }
  ExprKind kind() const { return node_->kind; }
  Type type() const { return node_->type; }
  // Null if this is another kind of node.
  template <class T>
  const T* as() const {
    return node_ && kind() == T::kKind ? &static_cast<const Node<T>&>(*node_).fields : nullptr;
  }
  // Identity; `equal` compares structure.
  bool same_as(const Expr& other) const { return node_ == other.node_; }
  const void* identity() const { return node_.get(); }

 private:
  struct Header {
    ExprKind kind;
    Type type;
  };
  template <class T>
  struct Node : Header {
    Node(Type type, T&& fields) : Header{T::kKind, type}, fields(std::move(fields)) {}
    T fields;
  };

  std::shared_ptr<const Header> node_;
};

using Exprs = std::vector<Expr>;

// An integer or a boolean, held as wrap_to gives it.
struct IntImm {
  static constexpr ExprKind kKind = ExprKind::IntImm;
  int64_t value;
};

// Stands for `value` rounded to the node's type.
struct FloatImm {
  static constexpr ExprKind kKind = ExprKind::FloatImm;
  double value;
};

struct StringImm {
  static constexpr ExprKind kKind = ExprKind::StringImm;
  std::string value;
};

// Passes its own type to an operation, and has no value.
struct TypeLiteral {
  static constexpr ExprKind kKind = ExprKind::TypeLiteral;
};

// Unique, and rising in order of creation: sort by such an id, never by address.
uint64_t next_node_id();

struct Variable {
  static constexpr ExprKind kKind = ExprKind::Variable;
  std::string name;  // For people; need not be unique.
  uint64_t id = next_node_id();
};

// An immutable variable. Passes copy statements freely, so one may be bound in several places, but
// never inside its own scope.
class Var : public Expr {
 public:
  Var() = default;
  Var(std::string name, Type type);
  explicit Var(const Expr& variable) : Expr(variable) {}

  const std::string& name() const { return as<Variable>()->name; }
  uint64_t id() const { return as<Variable>()->id; }
};

enum class Space {
  Global,
  Shared,
  Fragment,  // One tile, spread over the registers of a thread set.
  Local,     // One array for each thread.
  Tensor,    // Tensor memory, which only a Gemm or a Copy reaches.
  Warp,      // One array for each warp.
};

// A piece of memory, identified by its address. Its logical elements are numbered in row-major
// order of `shape`, or by `strides` where it has them. Where they physically lie is up to its
// Allocate.
struct StorageFields {
  std::string name;
  Space space = Space::Global;
  Type type;
  Exprs shape;
  Exprs strides;  // Only for a tensor parameter that is not contiguous.
  Location location;
  uint64_t id = next_node_id();
};
using Storage = std::shared_ptr<const StorageFields>;

// Where the source gave a name to a view, for messages.
struct ViewDeclaration {
  std::string name;
  Location location;
  std::shared_ptr<const ViewDeclaration> parent;  // Null for a view of the storage itself.
};

// Maps indices to logical element `offset + sum(index * stride)` of a storage, counted in `type`.
struct View {
  Storage storage;
  Type type;
  Exprs shape;
  Exprs strides;  // Empty for row-major.
  Expr offset;    // Null for zero.
  Expr version;   // Which of a pipelined storage's copies; null for the first.
  std::shared_ptr<const ViewDeclaration> declaration;  // May be null.

  Space space() const { return storage->space; }
  const std::string& name() const { return storage->name; }
};

// With a vector type, reads that many logically consecutive elements, aligned to their total size.
struct Load {
  static constexpr ExprKind kKind = ExprKind::Load;
  View view;
  Exprs indices;
};

// An operand of the operations that touch memory.
struct Address {
  static constexpr ExprKind kKind = ExprKind::Address;
  View view;
  Exprs indices;
};

struct Call {
  static constexpr ExprKind kKind = ExprKind::Call;
  Op op;
  Exprs args;
};

// A box of a view.
struct Region {
  View view;
  Exprs origin;
  Exprs extents;
};

// A total order on structure that is the same in every run: negative, zero or positive.
int compare(const Expr& a, const Expr& b);
bool equal(const Expr& a, const Expr& b);
bool equal(const Exprs& a, const Exprs& b);
bool equal(const View& a, const View& b);

std::optional<int64_t> as_int(const Expr& expr);
bool is_int(const Expr& expr, int64_t value);
// Null unless every item is an integer constant.
std::optional<std::vector<int64_t>> as_ints(const Exprs& exprs);
// Null unless `expr` calls `op`.
const Call* as_call(const Expr& expr, Op op);
// A constant zero, and not a negative one.
bool has_zero_bits(const Expr& value);
// The operands of a chain of Ands.
Exprs conjuncts(const Expr& condition);
// Appends `expr` unless an equal one is there; says whether it did.
bool add_once(Exprs& exprs, const Expr& expr);

Storage make_storage(std::string name, Space space, Type type, Exprs shape, Location location = {});
// A local storage of one element.
bool is_scalar_variable(const StorageFields& storage);
// The view that a storage was declared with.
View whole(const Storage& storage);
// Whether `view` is that one, whatever its version.
bool is_whole(const View& view);
Region whole_region(const View& view);

}  // namespace tirc::ir
