// What threads and warps do on their own: shuffles, votes, meeting and leaving.
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;

constexpr int64_t kWholeWarp = 0xffffffff;

// Named at once, so that it happens once however often it is used.
Expr shuffle(Session& session, Op op, const Expr& mask, const Expr& value, const Expr& lane,
             int64_t width) {
  return session.kernel_builder("a shuffle")
      .let("shuffled", ir::call(op, {ir::cast(ir::kUInt32, mask), value, lane, ir::int32(width)}));
}

void define_shuffle(Vocabulary& words, std::string_view head, Op op) {
  words.def(fmt::format("T.{}=None, width=32, mask={}, offset=None)", head, kWholeWarp),
            [op](Session& session, const Bound& args) {
              // Older versions put the mask first; to shuffle a constant would be idle.
              const Values& given = args.arguments().positional;
              const bool is_old = given.size() > 2 && given[0].is_int();
              const Value old_width = given.size() > 3 ? given[3] : Value(kWarpSize);
              const int64_t width =
                  to_constant(session, is_old ? old_width : args["width"], "`width`");
              if (width < 1 || kWarpSize % width != 0)
                session.refuse("`width` must be a power of two up to 32, not {}", width);
              const Value& lane = args.given("offset") ? args["offset"] : args[is_old + 1];
              const Value& mask = is_old ? args[0] : args["mask"];
              const auto move = [&](const Values& value) {
                return wrap(session, shuffle(session, op, to_index(session, mask, "`mask`"),
                                             to_expr(session, value[0]),
                                             to_int32(session, lane, "the lane"), width));
              };
              return map_lanes(session, Values{args[is_old]}, move);
            });
}

void define_warp_reduction(Vocabulary& words, std::string_view name, Op combine) {
  const std::string what = fmt::format("T.warp_reduce_{}", name);
  words.def(what + "(value)", [=](Session& session, const Bound& args) {
    Builder& builder = session.kernel_builder(what);
    Expr total = builder.let("partial", to_expr(session, args[0]));
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      const Expr other = shuffle(session, Op::ShuffleXor, ir::index_constant(kWholeWarp), total,
                                 ir::int32(distance), kWarpSize);
      total = builder.let("partial", apply(session, combine, {total, other}, what));
    }
    return wrap(session, total);
  });
}

Expr to_mask(Session& session, const Value& value) {
  return ir::cast(ir::kUInt32, to_index(session, value, "`mask`"));
}

// The lanes, as a uint32, for which `op` holds.
Expr vote(Session& session, Op op, const ir::Exprs& operands) {
  return session.kernel_builder("a vote").let("lanes", ir::call(ir::kUInt32, op, operands));
}

Expr matching_lanes(Session& session, const Bound& args) {
  Expr value = as_working(to_expr(session, args["value"]));
  const int bits = value.type().bits();
  if (bits < 32) value = convert(value.type().is_float() ? ir::kFloat32 : ir::kInt32, value);
  return vote(session, Op::MatchAny,
              {to_mask(session, args["mask"]),
               ir::reinterpret(bits > 32 ? ir::kUInt64 : ir::kUInt32, value)});
}

void define_votes(Vocabulary& words) {
  const auto signature = [](std::string_view head) {
    return fmt::format("T.{}, mask={})", head, kWholeWarp);
  };
  const auto ballot = [](Session& session, const Bound& args, bool wanted) {
    if (as_working(to_expr(session, args["predicate"])).type().is_float())
      session.raise("TypeError",
                    "a vote takes an integer or a boolean: compare the float with something");
    const Expr holds = to_condition(session, args["predicate"]);
    return vote(session, Op::Ballot,
                {to_mask(session, args["mask"]), wanted ? holds : ir::logical_not(holds)});
  };
  words.def(signature("ballot_sync(predicate"), [=](Session& session, const Bound& args) {
    return wrap(session, ir::cast(ir::kUInt64, ballot(session, args, true)));
  });
  words.alias("ballot", "ballot_sync");
  words.def(signature("any_sync(predicate"), [=](Session& session, const Bound& args) {
    return wrap(session, ir::cast(ir::kInt32, ir::ne(ballot(session, args, true), 0)));
  });
  words.def(signature("all_sync(predicate"), [=](Session& session, const Bound& args) {
    return wrap(session, ir::cast(ir::kInt32, ir::eq(ballot(session, args, false), 0)));
  });
  words.def(signature("match_any_sync(value"), [](Session& session, const Bound& args) {
    return wrap(session, matching_lanes(session, args));
  });
  words.def(signature("match_all_sync(value"), [](Session& session, const Bound& args) {
    const Expr alike = matching_lanes(session, args);
    const Expr all = vote(session, Op::Ballot, {to_mask(session, args["mask"]), ir::boolean(true)});
    return wrap(session, ir::select(ir::eq(alike, all), all, ir::constant(ir::kUInt32, 0)));
  });
  words.def("T.activemask()", [](Session& session, const Bound&) {
    return wrap(session, ir::cast(ir::kUInt64, vote(session, Op::ActiveMask, {})));
  });
}

int64_t positive_or(Session& session, const Value& value, int64_t otherwise) {
  const int64_t count = value.is_none() ? otherwise : to_constant(session, value, "the size");
  if (count < 1) session.refuse("the size must be positive, not {}", count);
  return count;
}

void define_positions(Vocabulary& words) {
  words.def("T.get_lane_idx(warp_size=None)", [](Session& session, const Bound& args) {
    const int64_t size = positive_or(session, args[0], kWarpSize);
    return wrap(session, thread_number(session, "T.get_lane_idx") % size);
  });
  words.def("T.get_warp_idx(warp_size=None)", [](Session& session, const Bound& args) {
    const int64_t size = positive_or(session, args[0], kWarpSize);
    return wrap(session, thread_number(session, "T.get_warp_idx") / size);
  });
  words.alias("get_warp_idx_sync", "get_warp_idx");
  words.def("T.get_warp_group_idx(warp_size=None, warps_per_group=None)", [](Session& session,
                                                                             const Bound& args) {
    const Expr warp =
        thread_number(session, "T.get_warp_group_idx") / positive_or(session, args[0], kWarpSize);
    return wrap(session, warp / positive_or(session, args[1], kWarpgroupSize / kWarpSize));
  });
}

}  // namespace

void define_threads(Vocabulary& words) {
  define_shuffle(words, "shfl_sync(value, srcLane", Op::ShuffleIndex);
  define_shuffle(words, "shfl_xor(value, delta", Op::ShuffleXor);
  define_shuffle(words, "shfl_up(value, delta", Op::ShuffleUp);
  define_shuffle(words, "shfl_down(value, delta", Op::ShuffleDown);
  define_warp_reduction(words, "sum", Op::Add);
  define_warp_reduction(words, "max", Op::Max);
  define_warp_reduction(words, "min", Op::Min);
  define_warp_reduction(words, "bitand", Op::BitAnd);
  define_warp_reduction(words, "bitor", Op::BitOr);
  define_votes(words);
  define_positions(words);
  words.def("T.sync_warp(mask=None)", [](Session& session, const Bound& args) {
    session.kernel_builder("T.sync_warp")
        .perform(Op::SyncWarp,
                 args[0].is_none() ? ir::Exprs() : ir::Exprs{to_mask(session, args[0])});
    return Value();
  });
  words.def("T.thread_return()", [](Session& session, const Bound&) {
    session.kernel_builder("T.thread_return").perform(Op::ThreadReturn);
    return Value();
  });
}

}  // namespace tirc::tilelang
