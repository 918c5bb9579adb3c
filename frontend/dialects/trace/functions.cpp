#include "frontend/dialects/trace/functions.h"

#include <cfloat>
#include <cmath>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/trace/narrow_integers.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/eval/module.h"
#include "ir/builder.h"
#include "ir/codes.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

// These go by their names in the operation table.
constexpr std::string_view kTableFunctions =
    "abs popcount exp exp2 exp10 expm1 log log2 log10 log1p sqrt rsqrt sin cos tan asin acos "
    "atan sinh cosh tanh asinh acosh atanh erf atan2 hypot copysign isnan isinf isfinite floordiv "
    "floormod min max";

constexpr std::pair<const char*, Op> kRenamedFunctions[] = {
    {"fabs", Op::Abs},          {"truncdiv", Op::Div},
    {"truncmod", Op::Mod},      {"div", Op::Div},
    {"fmod", Op::Mod},          {"shift_left", Op::Shl},
    {"shift_right", Op::Shr},   {"bitwise_and", Op::BitAnd},
    {"bitwise_or", Op::BitOr},  {"bitwise_xor", Op::BitXor},
    {"Min", Op::Min},           {"Max", Op::Max},
    {"FloorDiv", Op::FloorDiv}, {"FloorMod", Op::FloorMod},
    {"__exp", Op::FastExp},     {"__exp10", Op::FastExp10},
    {"__log", Op::FastLog},     {"__log2", Op::FastLog2},
    {"__log10", Op::FastLog10}, {"__sin", Op::FastSin},
    {"__cos", Op::FastCos},     {"__tan", Op::FastTan},
};

using Formula = std::function<Expr(Session&, const Exprs&)>;

// Python integers that give an integer give a Python integer. `dtype=` is a relic with no meaning.
void define(Vocabulary& words, const std::string& name, std::string_view parameters,
            const Formula& formula, std::optional<Op> op = {}) {
  const int count = split_names(parameters).size();
  const auto evaluate = [=](Session& session, Values values) {
    if (op && count == 2)
      for (const int side : {0, 1})
        values[side] = operand_beside(session, *op, values[side], values[1 - side]);
    Exprs operands;
    bool are_python_ints = true;
    for (const Value& value : values) {
      operands.push_back(as_working(to_expr(session, value, "an operand of T." + name)));
      are_python_ints &= value.is_int();
    }
    if (!are_python_ints) return wrap(session, formula(session, operands));
    if (count > 1) operands[0] = convert(promote(operands[0].type(), ir::kInt64), operands[0]);
    return wrap_index(session, formula(session, operands));
  };
  words.def(fmt::format("T.{}({}, *, dtype=None)", name, parameters), [=](Session& session,
                                                                          const Bound& args) {
    Values values(count);
    for (int index = 0; index < count; ++index) values[index] = args[index];
    return map_lanes(session, values, [&](const Values& lane) { return evaluate(session, lane); });
  });
}

void define_operation(Vocabulary& words, const std::string& name, Op op) {
  define(
      words, name, ir::info(op).accepts_count(1) ? "x" : "a, b",
      [=](Session& session, const Exprs& operands) {
        if (const ir::Type type = operands[0].type();
            name.starts_with("__") && (!type.is_float() || type.bits() == 8))
          session.raise("TypeError",
                        fmt::format("T.{} takes a float of 16 bits or more, not {}; cast it", name,
                                    type.name()));
        return apply(session, op, operands, "T." + name);
      },
      op);
}

Value round_to_integer(Session& session, const Bound& args) {
  const std::string mode = args[1].is_none() ? "ties-to-even" : session.to_str(args[1], "the mode");
  if (mode != "ties-to-even" && mode != "ties-away-from-zero")
    session.refuse("the rounding mode must be ties-to-even or ties-away-from-zero");
  const Op op = mode == "ties-to-even" ? Op::NearbyInt : Op::Round;
  return map_lanes(session, Values{args[0]}, [&](const Values& lane) {
    const Expr x = as_working(to_expr(session, lane[0]));
    return x.type().is_float() ? wrap(session, apply(session, op, {x}, "T.round")) : lane[0];
  });
}

void define_formulas(Vocabulary& words) {
  words.def("T.round(x, rounding_mode=None)", round_to_integer);
  define(words, "clz", "x", [](Session& session, const Exprs& x) {
    return convert(ir::kInt32, apply(session, Op::Clz, x, "T.clz"));
  });
  for (const std::string& name : split_names("floor ceil trunc nearbyint"))
    define(words, name, "x", [=](Session& session, const Exprs& x) {
      return x[0].type().is_float() ? apply(session, *ir::find_op(name), x, name) : x[0];
    });
  define(words, "ceildiv", "lhs, rhs", [](Session& session, const Exprs& x) {
    const Expr bias = apply(session, Op::Sub, {x[1], ir::constant(x[1].type(), 1)}, "T.ceildiv");
    const Expr sum = apply(session, Op::Add, {x[0], bias}, "T.ceildiv");
    return apply(session, Op::FloorDiv, {sum, x[1]}, "T.ceildiv");
  });
  words.alias("cdiv", "ceildiv");
  define(words, "clamp", "dst, min_val, max_val", [](Session& session, const Exprs& x) {
    const Expr raised = apply(session, Op::Max, {x[0], x[1]}, "T.clamp");
    return apply(session, Op::Min, {raised, x[2]}, "T.clamp");
  });
  define(words, "sigmoid", "x", [](Session& session, const Exprs& x) {
    const Expr decay = apply(session, Op::Exp, {negate(session, as_floating(x[0]))}, "T.sigmoid");
    const Expr one = ir::int32(1);
    return divide(session, one, apply(session, Op::Add, {one, decay}, "T.sigmoid"));
  });
  define(words, "fast_rcp", "x", [](Session& session, const Exprs& x) {
    if (x[0].type() != ir::kFloat32)
      session.refuse("T.fast_rcp takes float32, not {}", x[0].type().name());
    return ir::call(Op::FastRcp, x);
  });
  define(words, "pow", "x, y",
         [](Session& session, const Exprs& x) { return power(session, x[0], x[1]); });
  words.alias("power", "pow");
  words.alias("pow_of_int", "pow");
  words.def("T.bitwise_not(x)", [](Session& session, const Bound& args) {
    return session.unary(ast::UnaryOp::Invert, args[0]);
  });
  words.def("T.likely(condition)", [](Session&, const Bound& args) { return args[0]; });
}

ir::Rounding to_rounding(Session& session, const Value& mode) {
  const std::vector<std::string> names = {"rn", "rz", "ru", "rd"};  // In the order of Rounding.
  for (size_t index = 0; index < names.size(); ++index)
    if (session.to_str(mode, "the rounding mode") == names[index])
      return static_cast<ir::Rounding>(index);
  session.refuse("the rounding mode must be one of {}", join(names));
}

// The operands come first, and then the rounding mode.
Value exactly_rounded(Session& session, Op op, const Values& operands, const Value& mode) {
  if (const MaybeValue vector = lanewise(session, operands, [&](const Values& lane) {
        return exactly_rounded(session, op, lane, mode);
      }))
    return *vector;
  Exprs args;
  for (const Value& operand : operands) args.push_back(as_working(to_expr(session, operand)));
  ir::Type type = args[0].type();
  for (const Expr& arg : args) type = promote(type, arg.type());
  for (Expr& arg : args) arg = as_floating(convert(type, arg));
  args.push_back(ir::int32(static_cast<int>(to_rounding(session, mode))));
  return wrap(session, ir::call(op, args));
}

void define_ieee(Vocabulary& words) {
  for (const auto& [name, op] :
       {std::pair("add", Op::IeeeAdd), {"mul", Op::IeeeMul}, {"fdiv", Op::IeeeDiv}})
    words.def(fmt::format("T.ieee_{}(x, y, rounding_mode='rn')", name),
              [op = op](Session& session, const Bound& args) {
                return exactly_rounded(session, op, {args[0], args[1]}, args[2]);
              });
  words.def("T.ieee_sub(x, y, rounding_mode='rn')", [](Session& session, const Bound& args) {
    const Value negated = session.unary(ast::UnaryOp::Minus, args[1]);
    return exactly_rounded(session, Op::IeeeAdd, {args[0], negated}, args[2]);
  });
  words.def("T.ieee_fmaf(x, y, z, rounding_mode='rn')", [](Session& session, const Bound& args) {
    return exactly_rounded(session, Op::IeeeFma, {args[0], args[1], args[2]}, args[3]);
  });
  words.def("T.ieee_frcp(x, rounding_mode='rn')", [](Session& session, const Bound& args) {
    return exactly_rounded(session, Op::IeeeDiv, {1, args[0]}, args[1]);
  });
  words.def("T.ieee_fsqrt(x, rounding_mode='rn')", [](Session& session, const Bound& args) {
    return exactly_rounded(session, Op::IeeeSqrt, {args[0]}, args[1]);
  });
}

double largest_finite(ir::Type type) {
  switch (type.scalar) {
    case ir::Scalar::Float8E4M3:
      return 448;
    case ir::Scalar::Float8E5M2:
      return 57344;
    case ir::Scalar::Float16:
      return 65504;
    case ir::Scalar::BFloat16:
      return 0x1.fep127;
    case ir::Scalar::Float32:
      return FLT_MAX;
    default:
      return DBL_MAX;
  }
}

Expr extreme(ir::Type type, bool largest) {
  if (type.lanes > 1) return convert(type, extreme(type.element(), largest));
  if (type.is_emulated() && working_type(type).is_float()) {
    const bool has_sign = type.scalar != ir::Scalar::Float8E8M0;
    return convert(
        type, ir::float_constant(ir::kFloat32, largest_emulated(type) * (largest ? 1 : -has_sign)));
  }
  if (type.is_emulated())
    return convert(type, ir::int32((largest ? 15 : 0) - (working_type(type).is_signed() ? 8 : 0)));
  if (type.is_float()) return ir::float_constant(type, largest_finite(type) * (largest ? 1 : -1));
  const uint64_t lowest = type.is_signed() ? uint64_t{1} << (type.bits() - 1) : 0;
  return ir::constant(type, largest ? lowest - 1 : lowest);
}

Value reinterpret(Session& session, const Bound& args) {
  const bool type_first = args[0].as_str() != nullptr;  // The order of older versions.
  const ir::Type type = to_type(session, args[type_first ? 0 : 1]);
  const Value& given = args[type_first ? 1 : 0];
  const auto pointer = as_pointer(session, given);
  const Expr value =
      pointer ? expose_address(session, *pointer) : wrapped(to_vector_or_scalar(session, given));
  return wrap(session, reinterpreted(session, type, value));
}

// Without a rounding mode `sat` has no effect, as in TileLang.
Value cast(Session& session, const Bound& args) {
  if (!args["sat"].as_bool()) session.raise("ValueError", "`sat` must be True or False");
  if (session.to_str(args["round"], "`round`").empty() && args["rbits"].is_none())
    return wrap(session, cast_to(session, args["dtype"], args["value"]));
  return session.call_method(
      session.find_module("_tilelang_casts")->self(), "rounded_cast",
      {args["value"], args["dtype"], args["round"], args["sat"], args["rbits"]});
}

void define_types(Session& session, Vocabulary& words) {
  for (const auto& [name, dtype] : named_dtypes()) words.set(name, dtype);
  for (const char* name : {"dtype", "DataType"}) words.set(name, dtype_class(session));
  words.def("T.cast(value, dtype, round='', sat=True, rbits=None, span=None)", cast);
  words.def("T.Cast(dtype, value)", [](Session& session, const Bound& args) {
    return wrap(session, cast_to(session, args["dtype"], args["value"]));
  });
  words.def("T.reinterpret(value, dtype)", reinterpret);
  words.def("T.infinity(dtype)", [](Session& session, const Bound& args) {
    const ir::Type type = to_type(session, args[0]);
    if (!type.is_float() || type.scalar == ir::Scalar::Float8E4M3)
      session.refuse("{} has no infinity; T.max_value gives its largest value", type.name());
    // A conversion would saturate.
    constexpr int kFloat8Infinity = 0x7c;
    const Expr infinity =
        type.bits() == 8 ? ir::reinterpret(type.element(), ir::constant(ir::kCode, kFloat8Infinity))
                         : ir::float_constant(type.element(), INFINITY);
    return wrap(session, convert(type, infinity));
  });
  for (const bool largest : {false, true})
    words.def(largest ? "T.max_value(dtype)" : "T.min_value(dtype)",
              [largest](Session& session, const Bound& args) {
                return wrap(session, extreme(to_type(session, args[0]), largest));
              });
}

Value if_then_else(Session& session, const Bound& args) {
  const Expr condition = to_conditions(session, args[0]);
  const auto arm = [&](int place) {
    return Arm{ir::seq({}), to_vector_or_scalar(session, as_made(session, args[place]))};
  };
  Arm if_true = arm(1), if_false = arm(2);
  if (Builder* builder = session.tracing) {
    if_false.statements = builder->reclaim_atomics(if_false.value, {condition, if_true.value});
    if_true.statements = builder->reclaim_atomics(if_true.value, {condition, if_false.value});
  }
  return wrap(session, choose(session, condition, if_true, if_false));
}

Value select(Session& session, const Values& operands) {
  const Expr a = to_expr(session, operands[1]), b = to_expr(session, operands[2]);
  const ir::Type type = promote(a.type(), b.type());
  const Expr chosen = ir::select(to_condition(session, operands[0]), promoted(convert(type, a)),
                                 promoted(convert(type, b)));
  return wrap(session, is_narrow_integer(type) ? unwrapped(session, type, chosen) : chosen);
}

void define_logic(Vocabulary& words) {
  words.def("T.if_then_else(cond, t, f, *, dtype=None)", if_then_else);
  words.def("T.Select(condition, true_value, false_value)",
            [](Session& session, const Bound& args) {
              return map_lanes(session, Values{args[0], args[1], args[2]},
                               [&](const Values& lane) { return select(session, lane); });
            });
  for (const auto& [name, op] :
       {std::pair("And", Op::And), {"all", Op::And}, {"Or", Op::Or}, {"any", Op::Or}})
    words.def(fmt::format("T.{}(*conditions)", name),
              [op = op](Session& session, const Bound& args) {
                Expr result = ir::boolean(op == Op::And);
                for (const Value& condition : args.rest())
                  result = map_lanes(session, Exprs{result, to_conditions(session, condition)},
                                     [&](const Exprs& lane) { return ir::call(op, lane); });
                return wrap(session, result);
              });
  words.def("T.Not(a)", [](Session& session, const Bound& args) {
    return wrap(session, negated(session, to_conditions(session, args[0])));
  });
}

}  // namespace

void define_math(Session& session, Vocabulary& words) {
  for (const std::string& name : split_names(kTableFunctions))
    define_operation(words, name, ir::find_op(name).value());
  for (const auto& [name, op] : kRenamedFunctions) define_operation(words, name, op);
  define_formulas(words);
  define_ieee(words);
  define_types(session, words);
  define_logic(words);
  define_vectors(words);
}

}  // namespace tirc::trace
