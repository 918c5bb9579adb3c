#include "ir/expr.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "ir/builder.h"

namespace tirc::ir {
namespace {

template <class T>
int order(const T& a, const T& b) {
  if (a < b) return -1;
  return b < a ? 1 : 0;
}

int compare_types(Type a, Type b) {
  return a.scalar != b.scalar ? order(a.scalar, b.scalar) : order(a.lanes, b.lanes);
}

int compare_lists(const Exprs& a, const Exprs& b) {
  if (a.size() != b.size()) return order(a.size(), b.size());
  for (size_t i = 0; i < a.size(); ++i)
    if (const int result = compare(a[i], b[i])) return result;
  return 0;
}

int compare_views(const View& a, const View& b) {
  if (a.storage != b.storage) return order(a.storage->id, b.storage->id);
  if (const int result = compare_types(a.type, b.type)) return result;
  if (const int result = compare_lists(a.shape, b.shape)) return result;
  if (const int result = compare_lists(a.strides, b.strides)) return result;
  if (const int result = compare(a.offset, b.offset)) return result;
  return compare(a.version, b.version);
}

template <class Access>
int compare_accesses(const Expr& a, const Expr& b) {
  if (const int result = compare_views(a.as<Access>()->view, b.as<Access>()->view)) return result;
  return compare_lists(a.as<Access>()->indices, b.as<Access>()->indices);
}

}  // namespace

uint64_t next_node_id() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

Var::Var(std::string name, Type type) : Expr(type, Variable{std::move(name)}) {}

int compare(const Expr& a, const Expr& b) {
  if (a.same_as(b)) return 0;
  if (!a || !b) return a ? 1 : -1;
  if (a.kind() != b.kind()) return order(a.kind(), b.kind());
  if (const int result = compare_types(a.type(), b.type())) return result;
  switch (a.kind()) {
    case ExprKind::IntImm:
      return order(a.as<IntImm>()->value, b.as<IntImm>()->value);
    case ExprKind::FloatImm:
      return order(std::bit_cast<uint64_t>(a.as<FloatImm>()->value),
                   std::bit_cast<uint64_t>(b.as<FloatImm>()->value));
    case ExprKind::StringImm:
      return order(a.as<StringImm>()->value, b.as<StringImm>()->value);
    case ExprKind::TypeLiteral:
      return 0;
    case ExprKind::Variable:
      return order(a.as<Variable>()->id, b.as<Variable>()->id);
    case ExprKind::Load:
      return compare_accesses<Load>(a, b);
    case ExprKind::Address:
      return compare_accesses<Address>(a, b);
    case ExprKind::Call:
      break;
  }
  const Call &left = *a.as<Call>(), &right = *b.as<Call>();
  return left.op != right.op ? order(left.op, right.op) : compare_lists(left.args, right.args);
}

bool equal(const Expr& a, const Expr& b) { return compare(a, b) == 0; }
bool equal(const Exprs& a, const Exprs& b) { return compare_lists(a, b) == 0; }
bool equal(const View& a, const View& b) { return compare_views(a, b) == 0; }

std::optional<int64_t> as_int(const Expr& expr) {
  if (const auto* constant = expr.as<IntImm>()) return constant->value;
  return std::nullopt;
}

bool is_int(const Expr& expr, int64_t value) { return as_int(expr) == value; }

std::optional<std::vector<int64_t>> as_ints(const Exprs& exprs) {
  std::vector<int64_t> values;
  for (const Expr& each : exprs) {
    if (!as_int(each)) return std::nullopt;
    values.push_back(as_int(each).value());
  }
  return values;
}

const Call* as_call(const Expr& expr, Op op) {
  const auto* call = expr.as<Call>();
  return call && call->op == op ? call : nullptr;
}

Storage make_storage(std::string name, Space space, Type type, Exprs shape, Location location) {
  return std::make_shared<const StorageFields>(
      StorageFields{std::move(name), space, type, std::move(shape), {}, std::move(location)});
}

View whole(const Storage& storage) {
  return {storage, storage->type, storage->shape, storage->strides};
}

bool is_whole(const View& view) {
  return view.type == view.storage->type && (!view.offset || is_int(view.offset, 0)) &&
         equal(view.shape, view.storage->shape) && equal(view.strides, view.storage->strides);
}

Region whole_region(const View& view) {
  return {view, Exprs(view.shape.size(), int32(0)), view.shape};
}

bool has_zero_bits(const Expr& value) {
  if (const Call* converted = as_call(value, Op::Cast)) return has_zero_bits(converted->args[0]);
  const auto* number = value.as<FloatImm>();
  return number ? number->value == 0 && !std::signbit(number->value) : is_int(value, 0);
}

Exprs conjuncts(const Expr& condition) {
  const Call* both = as_call(condition, Op::And);
  if (!both) return {condition};
  Exprs all = conjuncts(both->args[0]);
  for (const Expr& more : conjuncts(both->args[1])) all.push_back(more);
  return all;
}

bool add_once(Exprs& exprs, const Expr& expr) {
  const auto is_it = [&](const Expr& old) { return equal(old, expr); };
  const bool is_new = std::none_of(exprs.begin(), exprs.end(), is_it);
  if (is_new) exprs.push_back(expr);
  return is_new;
}

bool is_scalar_variable(const StorageFields& storage) {
  return storage.space == Space::Local &&
         std::ranges::all_of(storage.shape, [](const Expr& extent) { return is_int(extent, 1); });
}

}  // namespace tirc::ir
