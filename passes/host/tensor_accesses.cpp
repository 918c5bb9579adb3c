#include "passes/host/tensor_accesses.h"

#include <algorithm>

namespace tirc::passes {
namespace {

// A Let of more nodes is not spelled out, or a chain of them could double at each link.
constexpr int kLargestFormula = 200;

bool is_index(Type type) { return type.is_integer() || type.is_bool(); }

bool is_beyond_reasoning(const Expr& expr) {
  int nodes = 0;
  return contains(expr, [&](const Expr& each) {
    const auto* called = each.as<Call>();
    return ++nodes > kLargestFormula ||
           (called && (info(called->op).traits.has_effect || info(called->op).traits.varying));
  });
}

}  // namespace

class TensorAccesses::Collector {
 public:
  Collector(TensorAccesses& result, const Stmt& stmt, const Function& function, Form form)
      : result_(result), form_(form), written_(written_in(stmt)) {
    const Kernel& kernel = *stmt.as<Kernel>();
    for (const Parameter& parameter : function.parameters)
      if (parameter.role == ParameterRole::Size) assume(le(0, parameter.scalar));
    result.thread = bind(kernel.thread_vars[0], int32(kernel.threads[0]));
    Nest nest{stmt};
    for (size_t axis = 0; axis < kernel.block_vars.size(); ++axis)
      nest.vars.push_back(bind(kernel.block_vars[axis], kernel.grid[axis]));
    enter(nest, kernel.body);
  }

 private:
  static IdSet written_in(const Stmt& stmt) {
    IdSet written;
    for_each_access(stmt, [&](const Access& access) {
      if (access.writes) written.insert(access.view.storage->id);
    });
    return written;
  }

  static Var add_variable(Point& point, const std::string& name, Type type, const Expr& extent) {
    const Var& var = point.vars.emplace_back(name, type);
    point.extents[var.id()] = extent;
    return var;
  }

  Var bind(const Var& old, const Expr& extent) {
    Var var = add_variable(here_, old.name(), old.type(), extent);
    values_[old.id()] = var;
    return var;
  }

  // A load of what the kernel changes gets a version, so that two are equal only with no store
  // between them.
  Expr spell(const Expr& expr) {
    const Expr versioned = rewrite(expr, [&](const Expr& each) -> Expr {
      const auto* loaded = each.as<Load>();
      if (!loaded || !written_.contains(loaded->view.storage->id)) return each;
      View view = loaded->view;
      view.version = int32(versions_[view.storage->id]);
      return Expr(each.type(), Load{view, loaded->indices});
    });
    return substitute(versioned, values_);
  }

  // What cannot be reasoned about becomes a load of a local that holds it.
  Expr spell_index(const Expr& expr) {
    Expr spelled = spell(expr);
    if (!is_beyond_reasoning(spelled)) return spelled;
    const Storage holder = make_storage("value", Space::Local, expr.type(), {int32(1)});
    note_input(holder, spelled);
    return load(whole(holder), {int32(0)});
  }

  void note_input(const Storage& storage, const Expr& value) {
    Exprs& inputs = result_.inputs_[storage->id];
    inputs.push_back(value);
    const bool accumulates = contains(value, [&](const Expr& each) {
      return each.as<Load>() && each.as<Load>()->view.storage == storage;
    });
    const bool is_fresh = contains(value, [](const Expr& each) {
      return each.as<Call>() && (has_effect(each) || info(each.as<Call>()->op).traits.varying);
    });
    if (is_fresh) inputs.push_back(result_.thread);
    for (const Nest& nest : here_.nests) {
      if (nest.owner.as<If>()) inputs.push_back(nest.control);
      if (is_fresh || (accumulates && is_sequential_loop(nest.owner)))
        inputs.insert(inputs.end(), nest.vars.begin(), nest.vars.end());
    }
  }

  void enter(Nest nest, const Stmt& body) {
    if (nest.branch == 0) nest.id = ++nest_count_;
    here_.nests.push_back(std::move(nest));
    for (const Stmt& stmt : statements(body)) collect(stmt);
    here_.nests.pop_back();
  }

  void collect(const Stmt& stmt) {
    here_.stmt = stmt;
    if (is_sequential_loop(stmt) || stmt.as<Parallel>()) renew_versions(stmt);
    add_own_accesses(stmt);
    if (const auto* let = stmt.as<Let>(); let && is_index(let->var.type())) {
      values_[let->var.id()] = spell_index(let->value);
    } else if (const auto* allocate = stmt.as<Allocate>(); allocate && allocate->self_ordered) {
      result_.self_ordered.insert(allocate->storage->id);
    } else if (const auto* map = stmt.as<MakeTensorMap>()) {
      maps_[map->var.id()] = *map;
    } else if (const auto* branch = stmt.as<If>()) {
      collect_branches(stmt, *branch);
    } else {
      for_each_body(stmt, [&](const Stmt& body) { collect_nested(stmt, body); });
    }
  }

  void renew_versions(const Stmt& loop) {
    for (const uint64_t storage : written_in(loop)) ++versions_[storage];
  }

  void collect_branches(const Stmt& stmt, const If& branch) {
    const Point outside = here_;
    const Expr condition = spell_index(branch.condition);
    const int id = nest_count_ + 1;
    assume(condition);
    enter({stmt, id, 0, condition}, branch.then_body);
    here_ = outside;
    assume(logical_not(condition));
    if (branch.else_body) enter({stmt, id, 1, condition}, branch.else_body);
    const Stmts then = statements(branch.then_body);
    const bool leaves = !then.empty() && then.back().as<Evaluate>() && can_leave(then.back());
    if (branch.else_body || !leaves) here_ = outside;
  }

  void assume(const Expr& condition) {
    for (const Expr& part : conjuncts(condition)) here_.conditions.push_back(part);
  }

  void collect_nested(const Stmt& stmt, const Stmt& body) {
    const Point outside = here_;
    const int outer_first_thread = first_thread_;
    Nest nest{stmt};
    if (const auto* loop = stmt.as<For>()) {
      nest.control = spell_index(loop->extent);
      nest.vars = {bind(loop->var, nest.control)};
    } else if (stmt.as<While>()) {
      nest.vars = {add_variable(here_, "iteration", kInt32, {})};
    } else if (const auto* set = stmt.as<ThreadSet>()) {
      first_thread_ = set->first;
      assume(
          logical_and(le(set->first, result_.thread), lt(result_.thread, set->first + set->count)));
    } else if (const auto* parallel = stmt.as<Parallel>()) {
      if (form_ == Form::ByThreads && parallel->layout)
        bind_to_threads(*parallel);
      else
        for (size_t dim = 0; dim < parallel->vars.size(); ++dim)
          nest.vars.push_back(bind(parallel->vars[dim], spell_index(parallel->extents[dim])));
    }
    enter(nest, body);
    here_ = outside;
    first_thread_ = outer_first_thread;
  }

  void bind_to_threads(const Parallel& loop) {
    const Layout& layout = loop.layout.value();
    const Expr thread = result_.thread - first_thread_;
    const Exprs element =
        layout.coordinates(thread, add_variable(here_, "slot", kInt32, int32(layout.slots())));
    for (int dim = 0; dim < element.size(); ++dim) {
      values_[loop.vars[dim].id()] = element[dim];
      if (layout.padded_extent(dim) > layout.shape[dim])
        assume(lt(element[dim], layout.shape[dim]));
    }
  }

  void add_own_accesses(const Stmt& stmt) {
    lands_in_ = nullptr;
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Shared || access.traits.mbarrier) return;
      if (access.writes)
        lands_in_ = access.view.storage;
      else
        result_.tile_reads.emplace(access.view.storage->id, next_point());
    });
    for_each_expr(stmt, [&](const Expr& expr) { add_accesses(expr); });
    if (const auto* store = stmt.as<Store>()) {
      add(store->view, store->indices, true, run_of(store->view, store->value.type().lanes));
    } else if (const auto* copy = stmt.as<Copy>()) {
      const Region &from = copy->source, &to = copy->destination;
      const bool is_staged = from.view.space() != to.view.space();
      add(from.view, from.origin, false, from.extents, is_staged);
      add(to.view, to.origin, true, to.extents, is_staged);
    } else {
      for_each_own_access(stmt, [&](const Access& access) {
        if (access.form == Access::Form::Region) add(access.view, {}, access.writes, {}, false);
      });
    }
    if (stmt.as<Evaluate>()) result_.effects.push_back(next_point());
    note_stores(stmt);
  }

  void note_stores(const Stmt& stmt) {
    IdSet stored;
    for_each_own_access(stmt, [&](const Access& access) {
      if (!access.writes) return;
      stored.insert(access.view.storage->id);
      if (!is_index(access.view.type) || access.view.space() == Space::Global) return;
      for_each_expr(stmt, [&](const Expr& expr) { note_input(access.view.storage, spell(expr)); });
      if (const auto* copy = stmt.as<Copy>())
        note_input(access.view.storage, spell(load(copy->source.view, copy->source.origin)));
    });
    for (const uint64_t storage : stored) ++versions_[storage];
  }

  void add_accesses(const Expr& expr) {
    const auto* called = expr.as<Call>();
    if (called && called->op == Op::IfThenElse) {
      add_accesses(called->args[0]);
      const size_t outer = here_.conditions.size();
      assume(spell_index(called->args[0]));
      add_accesses(called->args[1]);
      here_.conditions.resize(outer);
      return add_accesses(called->args[2]);
    }
    for_each_child(expr, [&](const Expr& child) { add_accesses(child); });
    if (const auto* loaded = expr.as<Load>())
      add(loaded->view, loaded->indices, false, run_of(loaded->view, expr.type().lanes));
    if (called && called->op != Op::OffsetOf) add_operands(expr, *called);
  }

  void add_operands(const Expr& expr, const Call& called) {
    const OpInfo& row = info(called.op);
    for (size_t i = 0; i < called.args.size(); ++i) {
      const Expr& operand = called.args[i];
      if (const auto* named = operand.as<Address>()) {
        const int64_t lanes = called.op == Op::CpAsync
                                  ? as_int(called.args[2]).value() / named->view.type.bytes()
                                  : moved_lanes(expr, called);
        add(named->view, named->indices, row.operand(i) != 'r', run_of(named->view, lanes),
            row.traits.atomic || called.op == Op::CpAsync);
      } else if (operand.type() == kTensorMap && row.traits.async_proxy) {
        add_box(called, operand);
      }
    }
  }

  static int64_t moved_lanes(const Expr& expr, const Call& called) {
    int lanes = expr.type().lanes;
    for (const Expr& operand : called.args) lanes = std::max(lanes, operand.type().lanes);
    return lanes;
  }

  // The last operands of a TMA operation are the box's coordinates, innermost first.
  void add_box(const Call& called, const Expr& operand) {
    const MakeTensorMap& map = maps_.at(Var(operand).id());
    if (!map.windows.empty())
      return add(map.view, whole_region(map.view).origin, false, map.view.shape);
    const Exprs origin(called.args.rbegin(), called.args.rbegin() + std::ssize(map.box));
    add(map.view, origin, info(called.op).operand(0) == 'r', index_constants(map.box));
  }

  static Exprs run_of(const View& view, int64_t lanes) {
    Exprs extents(view.shape.size(), int32(1));
    if (!extents.empty()) extents.back() = index_constant(lanes);
    return extents;
  }

  Point next_point() {
    here_.order = ++point_count_;
    return here_;
  }

  void add(const View& view, const Exprs& origin, bool writes, const Exprs& extents,
           bool is_understood = true) {
    if (view.space() != Space::Global) return;
    TensorAccess access{next_point(), view, {}, writes, is_understood, lands_in_};
    for (Exprs* sizes : {&access.view.shape, &access.view.strides})
      for (Expr& size : *sizes) size = spell_index(size);
    if (view.offset) access.view.offset = spell_index(view.offset);
    for (size_t dim = 0; dim < origin.size(); ++dim) {
      Expr index = spell_index(origin[dim]);
      if (!is_int(extents[dim], 1))
        index = index + add_variable(access, "offset", extents[dim].type(), spell(extents[dim]));
      access.indices.push_back(index);
    }
    result_.by_tensor[view.storage->id].push_back(std::move(access));
  }

  TensorAccesses& result_;
  const Form form_;
  const IdSet written_;
  Point here_;
  Substitution values_;
  std::map<uint64_t, int> versions_;        // By storage.
  std::map<uint64_t, MakeTensorMap> maps_;  // By variable.
  Storage lands_in_;                        // For the current statement.
  int first_thread_ = 0;
  int point_count_ = 0;
  int nest_count_ = 0;
};

Analyzer& Point::analyzer() const {
  if (cached_analyzer) return *cached_analyzer;
  cached_analyzer = std::make_shared<Analyzer>();
  for (const Var& var : vars)
    if (const Expr& extent = extents.at(var.id())) cached_analyzer->bind_range(var, extent);
  for (const Expr& condition : conditions) cached_analyzer->assume(condition);
  return *cached_analyzer;
}

bool Point::is_inside(const Nest& nest) const {
  return std::ranges::any_of(
      nests, [&](const Nest& each) { return each.id == nest.id && each.branch == nest.branch; });
}

TensorAccesses::TensorAccesses(const Stmt& kernel, const Function& function, Form form) {
  const Collector collector(*this, kernel, function, form);
}

std::vector<Var> TensorAccesses::sources_of(const Load& load) const {
  std::vector<Var> sources;
  IdSet seen;
  const auto follow = [&](const auto& self, const Storage& storage, bool is_private) -> void {
    const auto inputs = inputs_.find(storage->id);
    if (inputs == inputs_.end() || !seen.insert(storage->id).second) return;
    // Which thread stored a value matters only where each thread has its own copy.
    is_private &= storage->space == Space::Local;
    for (const Expr& input : inputs->second) {
      visit(input, [&](const Expr& each) {
        if (const auto* loaded = each.as<Load>()) self(self, loaded->view.storage, is_private);
        if (each.as<Variable>() && (is_private || !equal(each, thread)))
          sources = with_variables_of(each, std::move(sources));
      });
    }
  };
  follow(follow, load.view.storage, true);
  return sources;
}

bool runs_between(const Point& middle, const Point& first, const Point& last) {
  if (middle.order < first.order || middle.order > last.order) return false;
  return std::ranges::all_of(middle.nests, [&](const Nest& nest) {
    if (first.is_inside(nest) || last.is_inside(nest)) return true;
    if (nest.owner.as<For>()) return first.analyzer().can_prove(lt(0, nest.control));
    return !nest.owner.as<If>() && !nest.owner.as<While>();
  });
}

}  // namespace tirc::passes
