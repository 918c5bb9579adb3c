#include "frontend/tir/value_reader.h"

#include <algorithm>
#include <cstdlib>

#include "frontend/syntax/parser.h"
#include "ir/signature.h"
#include "ir/text/operators.h"

namespace tirc::tir {
namespace {

using ir::text::kCallee;

// `syntax` without a leading minus, and whether it had one.
std::pair<const ast::Expr*, bool> strip_sign(const ast::Expr& syntax) {
  const auto* unary = syntax.as<ast::Unary>();
  if (unary && unary->op == ast::UnaryOp::Minus) return {unary->operand.get(), true};
  return {&syntax, false};
}

int64_t integer(const ast::Expr& syntax, ir::Type type) {
  const auto [digits, is_negative] = strip_sign(syntax);
  const std::optional<uint64_t> magnitude = expect<ast::IntLiteral>(*digits, "an integer").value;
  const auto value =
      static_cast<int64_t>(is_negative ? 0 - magnitude.value_or(0) : magnitude.value_or(0));
  const bool keeps_sign =
      value == 0 || (type == ir::kUInt64 ? !is_negative : is_negative == (value < 0));
  if (!magnitude || !keeps_sign || ir::wrap_to(type, value) != value)
    throw CompileError(syntax.location, fmt::format("this does not fit in {}", type.name()));
  return value;
}

double real(const ast::Expr& syntax) {
  if (const auto* word = syntax.as<ast::StringLiteral>())
    for (const char* special : {"inf", "-inf", "nan", "-nan"})
      if (word->value == special) return std::strtod(special, nullptr);
  const auto [digits, is_negative] = strip_sign(syntax);
  const auto* literal = digits->as<ast::FloatLiteral>();
  if (!literal || literal->is_imaginary) fail_expecting(syntax, "a float, such as 1.0 or \"inf\"");
  return is_negative ? -literal->value : literal->value;
}

ir::Expr constant(ir::Type type, const ast::Expr& syntax) {
  if (type.is_float()) return {type, ir::FloatImm{real(syntax)}};
  if (type.is_integer()) return {type, ir::IntImm{integer(syntax, type)}};
  return {type, ir::StringImm{expect<ast::StringLiteral>(syntax, "a string").value}};
}

ir::Expr apply(const ast::Expr& syntax, std::string_view spelling, ir::Exprs args) {
  for (const ir::text::Operator& each : ir::text::kOperators) {
    if (each.spelling != spelling || each.operands() != args.size()) continue;
    const ir::Type type = ir::implied_type(each.op, args).value();
    return {type, ir::Call{each.op, std::move(args)}};
  }
  throw CompileError(syntax.location, fmt::format("printed IR has no operator '{}'", spelling));
}

const ast::Exprs& triple(const ast::Expr& syntax, std::string_view what) {
  const ast::Exprs& items = expect<ast::Tuple>(syntax, what).items;
  if (items.size() != 3) fail_expecting(syntax, what);
  return items;
}

ir::Op operation_named(std::string_view name, const Location& location) {
  if (const std::optional<ir::Op> op = ir::find_op(name)) return *op;
  throw CompileError(location, fmt::format("there is no operation '{}'", name));
}

const ast::Call& call_of(const ast::Expr& syntax, std::string_view callee) {
  if (callee_of(syntax) != callee) fail_expecting(syntax, fmt::format("{}(...)", callee));
  return *syntax.as<ast::Call>();
}

}  // namespace

void fail_expecting(const ast::Expr& found, std::string_view what) {
  throw CompileError(found.location, fmt::format("expected {}", what));
}

std::string_view callee_of(const ast::Expr& syntax) {
  const auto* call = syntax.as<ast::Call>();
  const auto* name = call ? call->callee->as<ast::Name>() : nullptr;
  return name ? name->id : std::string_view();
}

std::vector<const ast::Expr*> items_of(const ast::Expr& syntax) {
  if (!syntax.as<ast::Tuple>()) return {&syntax};
  std::vector<const ast::Expr*> items;
  for (const ast::ExprPtr& item : syntax.as<ast::Tuple>()->items) items.push_back(item.get());
  return items;
}

void ValueReader::read(const ast::Expr& syntax, bool& value) {
  value = expect<ast::BoolLiteral>(syntax, "True or False").value;
}

void ValueReader::read(const ast::Expr& syntax, int& value) { value = integer(syntax, ir::kInt32); }

void ValueReader::read(const ast::Expr& syntax, int64_t& value) {
  value = integer(syntax, ir::kInt64);
}

void ValueReader::read(const ast::Expr& syntax, std::string& value) {
  value = expect<ast::StringLiteral>(syntax, "a string").value;
}

void ValueReader::read(const ast::Expr& syntax, ir::Type& type) {
  const std::optional<ir::Type> named = ir::parse_type(expect<ast::Name>(syntax, "a type").id);
  if (!named) fail_expecting(syntax, "a type");
  type = *named;
}

void ValueReader::read(const ast::Expr& syntax, ir::Op& op) {
  op = operation_named(get<std::string>(syntax), syntax.location);
}

size_t ValueReader::choice(const ast::Expr& syntax, std::span<const char* const> names) {
  const auto found = std::find(names.begin(), names.end(), get<std::string>(syntax));
  if (found != names.end()) return found - names.begin();
  std::string wanted = "one of";
  for (const char* name : names) wanted += fmt::format(" \"{}\"", name);
  fail_expecting(syntax, wanted);
}

void ValueReader::read(const ast::Expr& syntax, ir::Digit& digit) {
  if (syntax.as<ast::IntLiteral>()) return read(syntax, digit.extent);
  const ast::Exprs& items = triple(syntax, "(extent, dim, stride), or a number of replicas");
  digit = {get<int64_t>(*items[0]), get<int>(*items[1]), get<int64_t>(*items[2])};
}

void ValueReader::read(const ast::Expr& syntax, ir::Swizzle& swizzle) {
  const ast::Exprs& items = triple(syntax, "(bits, base, shift)");
  swizzle = {get<int>(*items[0]), get<int>(*items[1]), get<int>(*items[2])};
}

void ValueReader::read(const ast::Expr& syntax, std::optional<ir::Layout>& layout) {
  layout = Arguments(*this, syntax, kCallee<ir::Layout>).finish(ir::Layout{});
}

void ValueReader::read(const ast::Expr& syntax, ir::View& view) {
  if (!syntax.as<ast::Call>()) {
    view = ir::whole(look_up<ir::Storage>(syntax, "a storage"));
    return;
  }
  Arguments arguments(*this, syntax, kCallee<ir::View>);
  view = arguments.finish(ir::whole(look_up<ir::Storage>(arguments.next(), "a storage")));
}

void ValueReader::read(const ast::Expr& syntax, ir::Region& region) {
  const auto* subscript = syntax.as<ast::Subscript>();
  if (!subscript) {
    region = ir::whole_region(get<ir::View>(syntax));
    return;
  }
  read(*subscript->value, region.view);
  for (const ast::Expr* item : items_of(*subscript->index)) {
    const auto* slice = item->as<ast::Slice>();
    const bool has_bounds = slice && slice->lower && slice->upper && !slice->step;
    const auto* extent = has_bounds ? slice->upper->as<ast::Unary>() : nullptr;
    if (!extent || extent->op != ast::UnaryOp::Plus) fail_expecting(*item, "origin:+extent");
    region.origin.push_back(expression(*slice->lower));
    region.extents.push_back(expression(*extent->operand));
  }
}

void ValueReader::read(const ast::Expr& syntax, ir::Expr& expr) { expr = expression(syntax); }

void ValueReader::read(const ast::Expr& syntax, ir::Var& var) { var = define(syntax, ir::kInt32); }

ValueReader::Definition& ValueReader::definition_of(const std::string& name,
                                                    const Location& location) {
  if (ir::parse_type(name)) throw CompileError(location, fmt::format("'{}' names a type", name));
  return names_[name];
}

ir::Var ValueReader::define(const std::string& name, ir::Type type, const Location& location) {
  Definition& definition = definition_of(name, location);
  const auto* old = std::get_if<ir::Var>(&definition);
  if (!old || !*old || old->type() != type) definition = ir::Var(name, type);
  return std::get<ir::Var>(definition);
}

ir::Var ValueReader::define(const ast::Expr& name, ir::Type type) {
  return define(expect<ast::Name>(name, "a name").id, type, name.location);
}

ir::Storage ValueReader::define(ir::StorageFields fields) {
  Definition& definition = definition_of(fields.name, fields.location);
  const auto* old = std::get_if<ir::Storage>(&definition);
  if (!old || (*old)->space != fields.space || (*old)->type != fields.type ||
      !ir::equal((*old)->shape, fields.shape) || !ir::equal((*old)->strides, fields.strides))
    definition = std::make_shared<const ir::StorageFields>(std::move(fields));
  return std::get<ir::Storage>(definition);
}

template <class Wanted>
const Wanted& ValueReader::look_up(const ast::Expr& name, std::string_view what) const {
  const std::string& id = expect<ast::Name>(name, what).id;
  const auto found = names_.find(id);
  if (found == names_.end())
    throw CompileError(name.location, fmt::format("'{}' is not defined", id));
  if (!std::holds_alternative<Wanted>(found->second)) fail_expecting(name, what);
  return std::get<Wanted>(found->second);
}

ir::Expr ValueReader::expression(const ast::Expr& syntax) {
  const ast::Expr& magnitude = *strip_sign(syntax).first;
  if (magnitude.as<ast::IntLiteral>()) return constant(ir::kInt32, syntax);
  if (magnitude.as<ast::FloatLiteral>()) return constant(ir::kFloat32, syntax);
  if (syntax.as<ast::StringLiteral>()) return constant(ir::kVoid, syntax);
  if (syntax.as<ast::BoolLiteral>()) return {ir::kBool, ir::IntImm{get<bool>(syntax)}};
  if (const auto* name = syntax.as<ast::Name>()) {
    if (const std::optional<ir::Type> type = ir::parse_type(name->id))
      return {*type, ir::TypeLiteral{}};
    return look_up<ir::Var>(syntax, "a value, not a whole storage");
  }
  if (syntax.as<ast::Subscript>()) {
    auto load = element<ir::Load>(syntax);
    const ir::Type type = load.view.type;
    return {type, std::move(load)};
  }
  return callee_of(syntax).empty() ? operation(syntax) : call(syntax);
}

ir::Expr ValueReader::operation(const ast::Expr& syntax) {
  if (const auto* unary = syntax.as<ast::Unary>())
    return apply(syntax, spelling(unary->op), {expression(*unary->operand)});
  if (const auto* binary = syntax.as<ast::Binary>())
    return apply(syntax, spelling(binary->op),
                 {expression(*binary->left), expression(*binary->right)});
  if (const auto* compare = syntax.as<ast::Compare>(); compare && compare->ops.size() == 1)
    return apply(syntax, spelling(compare->ops[0]),
                 {expression(*compare->operands[0]), expression(*compare->operands[1])});
  const auto& logical = expect<ast::Logical>(syntax, "an expression of the IR");
  if (logical.operands.size() > syntax::kMaxTreeDepth) fail_expecting(syntax, "fewer operands");
  ir::Expr result;
  for (const ast::ExprPtr& operand : logical.operands) {
    const ir::Expr next = expression(*operand);
    result = result
                 ? apply(syntax, logical.op == ast::LogicalOp::And ? "and" : "or", {result, next})
                 : next;
  }
  return result;
}

ir::Expr ValueReader::call(const ast::Expr& syntax) {
  const std::string_view callee = callee_of(syntax);
  Arguments arguments(*this, syntax, callee);
  ir::Expr result;
  if (const std::optional<ir::Type> type = ir::parse_type(callee)) {
    result = constant(*type, arguments.next());
  } else if (callee == kCallee<ir::Address>) {
    result = {ir::kPointer, element<ir::Address>(arguments.next())};
  } else if (callee == kCallee<ir::Load>) {
    result = {get<ir::Type>(arguments.next()), element<ir::Load>(arguments.next())};
  } else {
    result = operation_call(operation_named(callee, syntax.location), arguments);
  }
  arguments.finish();
  return result;
}

ir::Expr ValueReader::operation_call(ir::Op op, Arguments& arguments) {
  ir::Type type;
  const bool names_its_type = ir::info(op).result() == 'a';
  if (names_its_type) arguments(type);
  ir::Call call{op};
  while (arguments.has_next()) call.args.push_back(expression(arguments.next()));
  if (!names_its_type) {
    type = ir::implied_type(op, call.args).value_or(ir::kVoid);
    arguments("type", type);
  }
  return {type, std::move(call)};
}

Arguments::Arguments(ValueReader& reader, const ast::Expr& syntax, std::string_view callee)
    : reader_(reader), syntax_(syntax), call_(call_of(syntax, callee)) {}

const ast::Expr& Arguments::next() {
  if (!has_next())
    throw CompileError(syntax_.location,
                       fmt::format("too few arguments for '{}'", callee_of(syntax_)));
  return *call_.args[used_++];
}

const ast::Expr* Arguments::keyword(const char* name) {
  known_keywords_.emplace_back(name);
  for (const ast::Keyword& each : call_.keywords)
    if (each.name == name) return each.value.get();
  return nullptr;
}

void Arguments::finish() const {
  if (has_next())
    throw CompileError(call_.args[used_]->location,
                       fmt::format("too many arguments for '{}'", callee_of(syntax_)));
  for (const ast::Keyword& each : call_.keywords)
    if (std::find(known_keywords_.begin(), known_keywords_.end(), each.name) ==
        known_keywords_.end())
      throw CompileError(each.location,
                         fmt::format("'{}' has no field '{}'", callee_of(syntax_), each.name));
}

}  // namespace tirc::tir
