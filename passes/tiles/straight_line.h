// What the passes that move accesses within one body of a flattened kernel share.
//
// They move loads up and stores down, and nothing else. That keeps a read ahead of a write to its
// element, which is all that a call in place relies on (find_overlap_rules.cpp).
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// The elements from `base + offset` on. A null base stands for the whole storage.
struct Slice {
  View view;
  Expr base;
  int64_t offset = 0;
  int lanes = 1;

  Slice(const View& of, const Expr& index, int count);
  explicit Slice(const Storage& storage) : view(whole(storage)) {}

  int bytes() const { return lanes * view.type.bytes(); }
  bool is_in_memory() const {
    return view.space() == Space::Global || view.space() == Space::Shared;
  }
  // Whether the offsets of the two count from one element.
  bool has_base_of(const Slice& other) const;
};
using Slices = std::vector<Slice>;

// Shared storages have their places by now, so two of them may hold the same bytes.
bool may_overlap(const Slice& a, const Slice& b, const Site& site);
bool may_overlap(const Slices& some, const Slices& others, const Site& site);

Slices reads_of(const Expr& expr);
Slices reads_of(const Stmt& stmt);
// An Allocate counts as a write, so that no access leaves the scope of its storage.
Slices writes_of(const Stmt& stmt);
// Whether no access may cross the statement: it synchronises, has another effect, or may not end.
bool is_fence(const Stmt& stmt);

// A Store, perhaps under conditions.
struct GuardedStore {
  Expr guard;
  Stmt stmt;  // Null if the statement is something else.
};
GuardedStore as_guarded_store(const Stmt& stmt);

// Offers each load from memory in a Let or a guarded store, with the condition under which it is
// made. A replacement must be zero where that is false; null keeps the load.
using LoadChange = FunctionRef<Expr(const Expr& load, const Expr& guard)>;
Stmt map_loads(const Stmt& stmt, LoadChange change);
// The load's value where `guard` holds, and zero elsewhere.
Expr load_or_zero(const Expr& guard, const Expr& load);

// Whether it reads anything but registers.
bool loads_from_memory(const Expr& value);

// A guess, for one of several copies of `body`, which share most of their integer arithmetic.
int64_t instruction_count(const Stmt& body);

// How many bytes a thread may hold in registers ahead of their use.
int lookahead_bytes(const Stmt& stmt);

// For each body within `owner`, gives a new `start()` each statement through `add`, with the facts
// there in force and its own bodies done, and then takes the new body from `finish`.
template <class Start>
Stmt rewrite_bodies(const Stmt& owner, Site& site, const Start& start) {
  return site.rewrite_inside(owner, [&](const Stmt& body, Site&) {
    auto pass = start();
    site.rewrite_inside(body.with(Seq{statements(body)}), [&](const Stmt& stmt, Site&) {
      pass.add(as_guarded_store(stmt).stmt ? stmt : rewrite_bodies(stmt, site, start));
      return stmt;
    });
    return pass.finish();
  });
}

}  // namespace tirc::passes
