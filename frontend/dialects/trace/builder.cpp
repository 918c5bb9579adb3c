#include "frontend/dialects/trace/builder.h"

#include <algorithm>

#include "frontend/dialects/trace/python_state.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

constexpr int kLargestDefinition = 64;
// A statement costs the passes far more than it costs the evaluator.
constexpr int kStepsPerStatement = 400;
constexpr int kDeepestLoopNest = 200;
constexpr size_t kDeepestNest = 2048;  // Above the longest chain of `elif`.

// Parents first, with the shapes of what `body` allocates.
void visit_with_shapes(const ir::Stmt& body, FunctionRef<void(const ir::Expr&)> action) {
  ir::visit_exprs(body, action);
  ir::visit(body, [&](const ir::Stmt& stmt) {
    if (const auto* allocation = stmt.as<ir::Allocate>())
      for (const ir::Expr& extent : allocation->storage->shape) ir::visit(extent, action);
  });
}

// An element that was named only to serve as an address must not be read.
ir::Stmt without_unused_loads(const ir::Stmt& body) {
  const std::unordered_set<uint64_t> used = used_variables(body);
  return ir::rewrite(body, [&](const ir::Stmt& stmt) {
    const auto* let = stmt.as<ir::Let>();
    return let && let->value.as<ir::Load>() && !used.contains(let->var.id()) ? ir::seq({}) : stmt;
  });
}

ir::Stmt with_layouts(const ir::Stmt& body, const std::map<uint64_t, ir::Layout>& layouts) {
  return ir::rewrite(body, [&](const ir::Stmt& stmt) {
    const auto* allocation = stmt.as<ir::Allocate>();
    if (!allocation || !layouts.contains(allocation->storage->id)) return stmt;
    ir::Allocate annotated = *allocation;
    annotated.layout = layouts.at(allocation->storage->id);
    return stmt.with(annotated);
  });
}

void name_uniquely(std::vector<ir::Parameter>& parameters) {
  std::set<std::string> taken;
  for (ir::Parameter& parameter : parameters) {
    const std::string stem = parameter.tensor ? parameter.tensor->name : parameter.scalar.name();
    if (parameter.name.empty()) parameter.name = stem;
    for (int count = 2; !taken.insert(parameter.name).second; ++count)
      parameter.name = fmt::format("{}_{}", stem, count);
  }
}

bool is_reclaimable(const ir::Expr& expr) {
  const auto* call = expr.as<ir::Call>();
  return call && (ir::info(call->op).traits.atomic || call->op == ir::Op::CallExtern);
}

// Whether `part` is a load, or a variable that is no parameter.
bool is_foreign_to(const ir::Function& function, const ir::Expr& part) {
  const auto is_it = [&](const ir::Parameter& each) { return each.scalar.same_as(part); };
  return part.as<ir::Load>() ||
         (part.as<ir::Variable>() && std::ranges::none_of(function.parameters, is_it));
}

// Those of `checks` that speak only of the function's parameters.
ir::Stmt preconditions_of(const ir::Function& function, ir::Stmts checks) {
  const auto is_foreign = [&](const ir::Expr& part) { return is_foreign_to(function, part); };
  std::erase_if(checks,
                [&](const ir::Stmt& check) { return ir::contains_expr(check, is_foreign); });
  return ir::seq(checks);
}

}  // namespace

std::unordered_set<uint64_t> used_variables(const ir::Stmt& body) {
  std::unordered_set<uint64_t> used;
  visit_with_shapes(body, [&](const ir::Expr& expr) {
    if (const auto* variable = expr.as<ir::Variable>()) used.insert(variable->id);
  });
  return used;
}

Builder::Builder(Session& session, const Dialect& language)
    : dialect(language), session_(session), outer_(session.tracing) {
  function.options.guard_bounds = dialect.guards_bounds;
  session.postpone_if_possible();
  session.tracing = this;
  open(BlockKind::Function);
}

Builder::~Builder() {
  while (!blocks_.empty()) blocks_.pop_back();  // The analyzer's scopes end innermost first.
  session_.tracing = outer_;
}

void Builder::open(BlockKind kind) {
  if (kind == BlockKind::Loop &&
      std::ranges::count(blocks_, kind, &Block::kind) >= kDeepestLoopNest)
    session_.refuse("the kernel's loops nest more than {} deep", kDeepestLoopNest);
  if (blocks_.size() > kDeepestNest)
    session_.refuse("the kernel's loops and branches nest more than {} deep", kDeepestNest);
  blocks_.push_back({kind, now(), std::make_unique<ir::Analyzer::Scope>(analyzer_)});
  if (kind == BlockKind::Loop || kind == BlockKind::Parallel)
    blocks_.back().python_changes = std::make_unique<eval::Journal::Span>(session_, true);
}

void Builder::open_branch(const ir::Expr& condition) {
  open(BlockKind::Branch);
  blocks_.back().python_changes = std::make_unique<eval::Journal::Span>(session_);
  if (!ir::as_int(condition)) analyzer_.assume(condition);
}

void Builder::enclose_rest(Wrap wrap) {
  blocks_.back().enclosures.emplace_back(statement_count(), std::move(wrap));
}

ir::Stmt Builder::close() {
  Block& block = blocks_.back();
  // An insertion at the start of an enclosure may be younger than it, so it goes inside.
  for (auto each = block.insertions.rbegin(); each != block.insertions.rend(); ++each) {
    const size_t position = std::min(each->first, block.stmts.size());
    block.stmts.insert(block.stmts.begin() + position, each->second);
    for (auto& enclosure : block.enclosures) enclosure.first += enclosure.first > position;
  }
  for (; !block.enclosures.empty(); block.enclosures.pop_back()) {
    const auto& [start, wrap] = block.enclosures.back();
    const ir::Stmt enclosed = wrap(ir::seq({block.stmts.begin() + start, block.stmts.end()}));
    block.stmts.resize(start);
    block.stmts.push_back(enclosed);
  }
  for (const uint64_t id : block.defined) live_.erase(id);
  ir::Stmt body = ir::seq(block.stmts);
  for (const auto& check : block.checks) check(body);
  const auto edits =
      block.python_changes ? block.python_changes->edits() : std::vector<eval::Edit>();
  const bool is_loop = block.kind != BlockKind::Branch;
  blocks_.pop_back();
  doubt_edits(session_, edits, is_loop);
  return body;
}

size_t Builder::depth_of(const Place& place) const {
  return std::ranges::find(blocks_, place.block, &Block::opened) - blocks_.begin();
}

ir::Stmts Builder::statements_since(const Place& place) const {
  ir::Stmts stmts;
  size_t skipped = place.position;
  for (size_t depth = depth_of(place); depth < blocks_.size(); ++depth, skipped = 0) {
    const ir::Stmts& own = blocks_[depth].stmts;
    stmts.insert(stmts.end(), own.begin() + std::min(skipped, own.size()), own.end());
  }
  return stmts;
}

void Builder::insert(const Place& place, const ir::Stmt& stmt) {
  Block& block = blocks_.at(depth_of(place));
  block.insertions.emplace(place.position, stmt);
  const auto* let = stmt.as<ir::Let>();
  const auto* allocation = stmt.as<ir::Allocate>();
  if (!let && !allocation) return;
  block.defined.push_back(let ? let->var.id() : allocation->storage->id);
  live_.insert(block.defined.back());
}

void Builder::discard_since(const Place& place) { blocks_.back().stmts.resize(place.position); }

void Builder::check_loop_around(const Place& place, std::function<void(const ir::Stmt&)> check) {
  for (size_t depth = depth_of(place) + 1; depth < blocks_.size(); ++depth)
    if (blocks_[depth].kind == BlockKind::Loop || blocks_[depth].kind == BlockKind::Parallel)
      return blocks_[depth].checks.push_back(std::move(check));
}

ir::Stmt Builder::trace_open_block(FunctionRef<void()> body) {
  try {
    body();
  } catch (const eval::PythonError&) {
    close();  // The program may catch this and go on.
    throw;
  }
  return close();
}

ir::Stmt Builder::nest(BlockKind kind, FunctionRef<void()> body) {
  open(kind);
  return trace_open_block(body);
}

ir::Stmt Builder::branch(const ir::Expr& condition, FunctionRef<void()> body) {
  open_branch(condition);
  return trace_open_block(body);
}

Moment Builder::innermost(BlockKind kind) const {
  Moment found = 0;
  for (const Block& block : blocks_)
    if (block.kind == kind) found = block.opened;
  return found;
}

bool Builder::loop_opened_between(Moment first, Moment last) const {
  return std::any_of(blocks_.begin(), blocks_.end(), [&](const Block& block) {
    return (block.kind == BlockKind::Loop || block.kind == BlockKind::Parallel) &&
           first < block.opened && block.opened < last;
  });
}

bool Builder::is_open(Moment block) const {
  return std::any_of(blocks_.begin(), blocks_.end(),
                     [&](const Block& other) { return other.opened == block; });
}

void Builder::add(const ir::Stmt& stmt) {
  session_.spend(kStepsPerStatement);
  ir::for_each_expr(stmt, [&](const ir::Expr& expr) { require_live(expr); });
  if (const auto* store = stmt.as<ir::Store>()) require_live(store->view.storage);
  blocks_.back().stmts.push_back(stmt);
}

void Builder::perform(ir::Op op, ir::Exprs args) {
  if ((op == ir::Op::Break || op == ir::Op::Continue) && before_leaving_iteration)
    before_leaving_iteration();
  add(ir::perform(session_.location(), op, std::move(args)));
}

void Builder::assign(const ir::Expr& place, const Value& value) { store(session_, place, value); }

void Builder::allocate(ir::Allocate allocation) {
  for (const ir::Expr& extent : allocation.storage->shape) require_live(extent);
  define(allocation.storage);
  emit(std::move(allocation));
}

ir::Var Builder::let(const std::string& name, const ir::Expr& value) {
  ir::Var var(name, value.type());
  emit(ir::Let{var, value});
  define(var);
  if (!value.type().is_integer() || value.type().lanes > 1) return var;
  analyzer_.bind_value(var, value);
  if (ir::is_pure(value)) {
    const ir::Expr expanded = ir::substitute(value, definitions_);
    if (!is_larger_than(expanded, kLargestDefinition)) definitions_[var.id()] = expanded;
  }
  return var;
}

ir::Expr Builder::snapshot(const ir::Expr& value, const std::string& name) {
  return ir::is_pure(value) ? value : let(name, value);
}

ir::Var Builder::counter(const std::string& name, const ir::Expr& extent) {
  ir::Var var(name, extent.type());
  define(var);
  analyzer_.bind_range(var, extent);
  return var;
}

void Builder::define(uint64_t id) {
  live_.insert(id);
  blocks_.back().defined.push_back(id);
}

ir::Stmt Builder::reclaim_atomics(const ir::Expr& value, const ir::Exprs& others) {
  Block& block = blocks_.back();
  ir::Stmts taken;
  ir::Exprs users = {value};
  while (block.stmts.size() > block.settled) {
    const auto* let = block.stmts.back().as<ir::Let>();
    if (!let || !is_reclaimable(let->value)) break;
    const auto uses_it = [&](const ir::Expr& user) { return ir::uses(user, let->var); };
    if (std::none_of(users.begin(), users.end(), uses_it)) break;
    if (std::any_of(others.begin(), others.end(), uses_it)) break;
    users.push_back(let->value);
    live_.erase(let->var.id());
    taken.insert(taken.begin(), block.stmts.back());
    block.stmts.pop_back();
  }
  return ir::seq(taken);
}

std::optional<std::string> Builder::first_dead_name(const ir::Expr& expr) const {
  std::optional<std::string> name;
  ir::contains(expr, [&](const ir::Expr& part) {
    const auto* variable = part.as<ir::Variable>();
    if (variable && !live_.contains(variable->id) && !session_.is_size(part)) name = variable->name;
    if (const auto* load = part.as<ir::Load>(); load && !is_live(load->view.storage))
      name = load->view.name();
    if (const auto* address = part.as<ir::Address>(); address && !is_live(address->view.storage))
      name = address->view.name();
    return name.has_value();
  });
  return name;
}

void Builder::require_live(const ir::Expr& expr) const {
  if (const auto name = first_dead_name(expr))
    session_.refuse("`{}` is used after the block that defines it has ended", *name);
}

void Builder::require_live(const ir::Storage& storage) const {
  if (!is_live(storage))
    session_.fail(
        fmt::format("`{}` is used after the block that defines it has ended", storage->name),
        {{storage->location, "it is allocated here"}});
}

ir::Expr Builder::simplify(const ir::Expr& extent) {
  if (ir::as_int(extent)) return extent;
  const ir::Expr expanded = analyzer_.simplify(ir::substitute(extent, definitions_));
  return ir::as_int(expanded) ? expanded : analyzer_.simplify(extent);
}

bool Builder::can_prove(const ir::Expr& condition, const ir::Exprs& facts) {
  if (const auto known = ir::as_int(condition)) return *known != 0;
  const ir::Analyzer::Scope scope(analyzer_);
  for (const ir::Expr& fact : facts) analyzer_.assume(ir::substitute(fact, definitions_));
  return analyzer_.can_prove(ir::substitute(condition, definitions_));
}

bool Builder::is_known_to_caller(const ir::Expr& size) const {
  return !ir::contains(size, [&](const ir::Expr& part) {
    return !session_.is_size(part) && is_foreign_to(function, part);
  });
}

void Builder::sort_parameters(const std::vector<ast::Parameter>& signature) {
  std::vector<ir::Parameter> sorted;
  for (const ast::Parameter& written : signature)
    for (const ir::Parameter& parameter : function.parameters)
      if (parameter.name == written.name) sorted.push_back(parameter);
  for (const ir::Parameter& parameter : function.parameters)
    if (parameter.role == ir::ParameterRole::Returned) sorted.push_back(parameter);
  function.parameters = std::move(sorted);
}

void Builder::finish_once(void (*finisher)(ir::Function&)) {
  const auto is_it = [&](const std::function<void(ir::Function&)>& each) {
    const auto* target = each.target<void (*)(ir::Function&)>();
    return target && *target == finisher;
  };
  if (std::ranges::none_of(finishers, is_it)) finishers.emplace_back(finisher);
}

void Builder::allow_overlaps() {
  finishers.emplace_back([](ir::Function& finished) {
    for (ir::Parameter& parameter : finished.parameters)
      parameter.may_alias = parameter.tensor != nullptr;
  });
}

void Builder::add_parameter(ir::Parameter parameter) {
  const auto is_known = [&](const ir::Expr& size) { return is_known_to_caller(size); };
  if (parameter.tensor && !(std::ranges::all_of(parameter.tensor->shape, is_known) &&
                            std::ranges::all_of(parameter.tensor->strides, is_known)))
    session_.refuse("a tensor's shape can use only constants, dynamic sizes and scalar parameters");
  define(parameter.tensor ? parameter.tensor->id : parameter.scalar.id());
  function.parameters.push_back(std::move(parameter));
}

void Builder::add_size_parameters() {
  std::unordered_set<uint64_t> seen;
  for (const ir::Parameter& parameter : function.parameters)
    if (parameter.scalar) seen.insert(parameter.scalar.id());
  std::vector<ir::Parameter> sizes;
  const auto collect = [&](const ir::Expr& expr) {
    if (session_.is_size(expr) && seen.insert(ir::Var(expr).id()).second)
      sizes.push_back({.role = ir::ParameterRole::Size, .scalar = ir::Var(expr)});
  };
  for (const ir::Parameter& parameter : function.parameters) {
    if (!parameter.tensor) continue;
    for (const ir::Expr& extent : parameter.tensor->shape) ir::visit(extent, collect);
    for (const ir::Expr& stride : parameter.tensor->strides) ir::visit(stride, collect);
  }
  visit_with_shapes(function.body, collect);
  function.parameters.insert(function.parameters.end(), sizes.begin(), sizes.end());
}

ir::Function Builder::finish() {
  if (blocks_.size() != 1) session_.refuse("a `with` block was entered and never left");
  function.body =
      with_layouts(without_unused_loads(without_unused_variables(close(), kept)), layouts);
  add_size_parameters();
  function.body = ir::seq({preconditions_of(function, session_.preconditions), function.body});
  name_uniquely(function.parameters);
  for (const auto& finisher : finishers) finisher(function);
  return std::move(function);
}

}  // namespace tirc::trace
