#include "passes/tiles/expand_copy.h"

#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/uniformity.h"
#include "passes/tiles/name_operands.h"
#include "passes/tiles/overlapping_copy.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// What each thread holds of a tensor that moves at once.
constexpr int64_t kMostHeldElements = 128;

// An atomic that all threads aim at one region updates each element once, whatever its source.
bool adds_once(const Copy& copy, const Site& site) {
  if (!info(copy.op).traits.atomic) return false;
  const Uniformity uniformity(site.kernel());
  const std::span<const Stmt> owners = site.device_owners();
  return uniformity.is_uniform(address(copy.destination.view, copy.destination.origin)) &&
         std::none_of(owners.begin(), owners.end(),
                      [&](const Stmt& owner) { return uniformity.diverges(owner); });
}

Stmt as_loop(const Copy& copy, const Location& location, Site& site) {
  const Stmt loop = copy_as_loop(copy, location, site);
  const bool is_own = copy.destination.view.space() == Space::Local ||
                      (copy.source.view.space() == Space::Local && !adds_once(copy, site));
  return is_own ? in_each_thread(loop) : loop;
}

Stmt through_registers(Copy copy, const Shape& shape, const Location& at, Site& site) {
  const View& source = copy.source.view;
  const Space registers = source.space() == Space::Local ? Space::Local : Space::Fragment;
  Stmts stmts;
  const Region held = whole_region(
      allocate_temporary(stmts, source.name() + "_moved", registers, source.type, shape, at));
  stmts.push_back(as_loop({copy.source, held}, at, site));
  copy.source = held;
  return seq({seq(stmts), as_loop(copy, at, site)});
}

// Where the tensor stands among the parameters; their number if it is none of them.
int64_t parameter_index(const Region& region, const Function& function) {
  return std::ranges::find(function.parameters, region.view.storage, &Parameter::tensor) -
         function.parameters.begin();
}

bool fits_registers(const Copy& copy, const Site& site) {
  const std::optional<Shape> shape = as_ints(spanned_extents(copy.source));
  return shape && (copy.source.view.space() != Space::Global ||
                   element_count(*shape) <= kMostHeldElements * site.thread_count());
}

// All of the source is read before any of the destination is written.
Stmt copy_with_overlap(Copy copy, const Location& at, Site& site) {
  const Storage storage = copy.source.view.storage;
  const Space space = storage->space;
  const std::optional<Shape> shape = as_ints(spanned_extents(copy.source));
  if ((shape && shape->empty()) ||
      (space != Space::Fragment &&
       site.analyzer().can_prove(site.analyzer().simplify(needs_no_order(copy)))))
    return as_loop(copy, at, site);

  const bool fits = fits_registers(copy, site);
  // Two tensors seldom overlap in fact, and are not worth the registers.
  if (fits && (storage == copy.destination.view.storage || !can_sweep(copy, site)))
    return through_registers(copy, shape.value(), at, site);
  if (space == Space::Local || space == Space::Fragment) {
    Stmts stmts;
    copy.source.view.storage = snapshot(stmts, storage, at, site);
    return seq({seq(stmts), as_loop(copy, at, site)});
  }
  if (can_sweep(copy, site)) return copy_in_sweeps(copy, at, site);
  if (const Parameter* written = site.parameter(copy.destination.view.storage);
      written &&
      std::ranges::count(written->apart_from, parameter_index(copy.source, site.function())) > 0)
    return as_loop(copy, at, site);
  throw CompileError(
      at, fmt::format("the two sides of this copy may overlap in `{}`, and tirc knows no order in "
                      "which to move them: copy through a shared tile or a fragment",
                      storage->name));
}

Stmt as_loops(const Stmt& stmt, Site& site) {
  const Copy& copy = *stmt.as<Copy>();
  const Type from = copy.source.view.type, to = copy.destination.view.type;
  if (from.lanes != to.lanes)
    throw CompileError(stmt.location(),
                       fmt::format("{} cannot be copied to {}", from.name(), to.name()));
  const bool may_overlap =
      may_alias(copy.source.view.storage, copy.destination.view.storage, site.function());
  return may_overlap ? copy_with_overlap(copy, stmt.location(), site)
                     : as_loop(copy, stmt.location(), site);
}

}  // namespace

void keep_unordered_copies_apart(Module& module) {
  std::vector<Parameter>& parameters = module.host.parameters;
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
    const auto* copy = stmt.as<Copy>();
    if (!copy) return Stmt();
    const int64_t from = parameter_index(copy->source, module.host),
                  to = parameter_index(copy->destination, module.host);
    if (from != to && std::max(from, to) < std::ssize(parameters) &&
        may_alias(parameters[from].tensor, parameters[to].tensor, module.host) &&
        !fits_registers(*copy, site) && !can_sweep(*copy, site) &&
        std::ranges::count(parameters[to].apart_from, from) == 0)
      parameters[to].apart_from.push_back(from);
    return stmt;
  });
}

Stmt expand_copy(const Stmt& stmt, Site& site) {
  const Copy& copy = *stmt.as<Copy>();
  const Space from = copy.source.view.space(), to = copy.destination.view.space();
  if (!info(copy.op).traits.atomic && ((from == Space::Global && to == Space::Shared) ||
                                       (from == Space::Shared && to == Space::Global)))
    return {};
  return as_loops(stmt, site);
}

void expand_copies(Module& module, FunctionRef<bool(const Copy&, Site&)> picks) {
  keep_unordered_copies_apart(module);
  const auto is_picked = [&](const Stmt& stmt, Site& site) {
    const auto* copy = stmt.as<Copy>();
    return copy && (copy->op == Op::TileCopy || info(copy->op).traits.atomic) && picks(*copy, site);
  };
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
    return is_picked(stmt, site) ? name_operands(stmt, site.function()) : Stmt();
  });
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
    return is_picked(stmt, site) ? as_loops(stmt, site) : Stmt();
  });
}

}  // namespace tirc::passes
