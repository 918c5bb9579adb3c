#include "passes/schedule/ring.h"

namespace tirc::passes {

Ring::Ring(const std::string& name, int depth, Location location)
    : depth_(depth),
      location_(std::move(location)),
      full_(whole(make_storage(name + "_full", Space::Shared, kUInt64, {int32(depth)}, location_))),
      empty_(
          whole(make_storage(name + "_empty", Space::Shared, kUInt64, {int32(depth)}, location_))),
      cursor_(whole(make_storage(name + "_cursor", Space::Local, kInt32, {int32(2)}, location_))) {}

Expr Ring::stage() const { return depth_ == 1 ? int32(0) : load(cursor_, {int32(0)}); }
Expr Ring::phase() const { return load(cursor_, {int32(1)}); }
Expr Ring::previous_stage() const { return select(eq(stage(), 0), int32(depth_ - 1), stage() - 1); }
Expr Ring::full_barrier() const { return address(full_, {stage()}); }

Stmt Ring::allocate() const {
  Stmts stmts;
  for (const View* barriers : {&full_, &empty_})
    stmts.emplace_back(Allocate{.storage = barriers->storage, .self_ordered = true, .alignment = 8},
                       location_);
  stmts.emplace_back(Allocate{cursor_.storage}, location_);
  for (const int field : {0, 1})
    stmts.emplace_back(Store{cursor_, {int32(field)}, int32(0)}, location_);
  return seq(stmts);
}

Stmt Ring::initialize(int consumer_warps) const {
  Stmts stmts;
  for (int each = 0; each < depth_; ++each) {
    stmts.push_back(
        perform(location_, Op::MbarrierInit, {address(full_, {int32(each)}), int32(arrivals_)}));
    stmts.push_back(perform(location_, Op::MbarrierInit,
                            {address(empty_, {int32(each)}), int32(consumer_warps * blocks_)}));
  }
  return seq(stmts);
}

Stmt Ring::advance() const {
  const Expr wraps = eq(stage(), depth_ - 1);
  return seq({{Store{cursor_, {int32(1)}, phase() ^ cast(kInt32, wraps)}, location_},
              {Store{cursor_, {int32(0)}, select(wraps, int32(0), stage() + 1)}, location_}});
}

Stmt Ring::wait_until_empty() const {
  // A new barrier counts as having completed phase 1, so the first lap does not wait.
  return perform(location_, Op::MbarrierWait, {address(empty_, {stage()}), phase() ^ 1});
}

Stmt Ring::wait_for_partner() const {
  if (blocks_ == 1) return {};
  return {For{Var("stage", kInt32), int32(depth_), seq({wait_until_empty(), advance()})},
          location_};
}

Stmt Ring::expect_bytes(int64_t bytes) const {
  return perform(location_, Op::MbarrierArriveExpect, {full_barrier(), int32(bytes)});
}

Stmt Ring::wait_until_full() const {
  return perform(location_, Op::MbarrierWait, {full_barrier(), phase()});
}

Stmt Ring::release(const Expr& stage, const Expr& lane) const {
  const Expr barrier = address(empty_, {stage});
  return when(lt(lane, blocks_),
              blocks_ == 1 ? perform(location_, Op::MbarrierArrive, {barrier})
                           : perform(location_, Op::MbarrierArriveRemote, {barrier, lane}));
}

}  // namespace tirc::passes
