#include "frontend/dialects/trace/dtype.h"

#include <algorithm>
#include <cstdlib>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/dialect.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/eval/class.h"
#include "frontend/eval/objects.h"

namespace tirc::trace {
namespace {

constexpr std::string_view kNames =
    "bool int4 int8 int16 int32 int64 uint4 uint8 uint16 uint32 uint64 float16 bfloat16 float32 "
    "tfloat32 float64 float8_e4m3 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz "
    "float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn float4_e2m1_unpacked handle "
    "float8_e3m4 float8_e4m3b11fnuz";

// In the order of DLDataTypeCode.
constexpr std::string_view kTypeCodes =
    "int uint float handle bfloat complex bool float8_e3m4 float8_e4m3 float8_e4m3b11fnuz "
    "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu float6_e2m3fn "
    "float6_e3m2fn float4_e2m1fn";

constexpr std::pair<const char*, const char*> kAliases[] = {
    {"short", "int16"},
    {"int", "int32"},
    {"uint", "uint32"},
    {"long", "int64"},
    {"half", "float16"},
    {"float", "float32"},
    {"double", "float64"},
    {"e4m3_float8", "float8_e4m3"},
    {"e5m2_float8", "float8_e5m2"},
    {"int_", "int32"},
    {"float4_e2m1fn_x2", "float4_e2m1fnx2"},
};

std::string canonical(const std::string& name) {
  for (const auto& [alias, meaning] : kAliases)
    if (name == alias) return meaning;
  return name;
}

int element_bits(const std::string& name) {
  if (name == "bool" || name == "float4_e2m1_unpacked") return 8;
  const size_t digit = name.find_first_of("0123456789");
  return digit == std::string::npos ? 64 : std::strtol(&name[digit], nullptr, 10);
}

// DLPack's number for the kind of a type.
int type_code(const std::string& element) {
  const std::vector<std::string> kinds = split_names(kTypeCodes);
  for (const std::string& kind : {element, element.substr(0, element.find_first_of("0123456789"))})
    if (const auto found = std::ranges::find(kinds, kind); found != kinds.end())
      return found - kinds.begin();
  return std::ssize(kinds);
}

std::string dtype_name(Session& session, const Value& value) {
  if (const auto* dtype = value.as<DType>()) return dtype->text();
  for (const char* python_type : {"int", "float", "bool"})
    if (value.is(session.builtin(python_type))) return canonical(python_type);
  if (const auto* unknown = value.as<eval::Opaque>();
      unknown && unknown->path().starts_with("numpy."))
    for (const std::string& name : split_names(kNames))
      if (unknown->path() == "numpy." + name) return name;
  const std::string* text = value.as_str();
  if (!text) session.wrong_type(value, "the element type", "a dtype or its name");
  const std::string name = canonical(*text);
  const std::vector<std::string> known = split_names(kNames);
  for (const std::string& candidate : known)
    if (candidate == split_lanes(name).first) return name;
  session.refuse("`{}` is not a dtype{}", name, suggestion(name, known));
}

}  // namespace

std::pair<std::string, int> split_lanes(const std::string& name, int fewest) {
  const size_t cross = name.rfind('x');
  const int lanes = cross == std::string::npos ? 0 : std::strtol(&name[cross + 1], nullptr, 10);
  return lanes >= fewest ? std::pair(name.substr(0, cross), lanes) : std::pair(name, 1);
}

DType::DType(const std::string& name, std::string package)
    : TextLike(canonical(name)), package_(std::move(package)) {}

MaybeValue DType::attribute(Interpreter& in, const std::string& name) {
  const auto [element, lanes] = split_lanes(text());
  if (name == "bits") return element_bits(element);
  if (name == "lanes") return lanes;
  if (name == "bytes" || name == "itemsize") return (element_bits(element) * lanes + 7) / 8;
  if (name == "is_floating_point") return element.find("float") != std::string::npos;
  if (name == "is_signed")
    return !element.starts_with("u") && element != "bool" && element != "float8_e8m0fnu";
  if (name == "type_code") return type_code(element);
  if (name == "with_lanes")
    return eval::native(
        "with_lanes(lanes)", [element = element](Interpreter& in, const Bound& args) -> Value {
          const int64_t count = in.to_int(args[0]);
          return eval::make<DType>(count == 1 ? element : fmt::format("{}x{}", element, count));
        });
  if (name == "is_float4" || name == "is_float4_e2m1fn" || name == "is_float4_e2m1_unpacked")
    return eval::native(name + "()",
                        [is_it = element.starts_with(name.substr(3))](
                            Interpreter&, const Bound&) -> Value { return is_it; });
  if (name == "as_torch")
    return eval::native("as_torch()", [own = text()](Interpreter&, const Bound&) -> Value {
      return eval::make<DType>(own, "torch.");
    });
  return TextLike::attribute(in, name);
}

MaybeValue DType::call(Interpreter& in, const Arguments& arguments) {
  Session& session = Session::of(in);
  if (text() == "handle") return self();  // `T.ptr()` and `T.handle("float32")` are types.
  const ir::Type type = to_type(session, self());
  if (type.lanes > 1 && std::ssize(arguments.positional) == type.lanes &&
      arguments.keywords.empty())
    return wrap(session, convert(session, type, make_vector(session, arguments.positional)));
  if (arguments.positional.empty() && arguments.keywords.empty() && type.lanes == 1)
    return wrap(session, session.make_size("size", type));
  if (arguments.positional.size() != 1 || !arguments.keywords.empty())
    session.refuse("T.{} takes the one value to convert; a run-time size is T.dynamic(name)",
                   text());
  const Value& value = arguments.positional[0];
  const Value number = value.as_str() ? in.call(in.builtin("float"), {{value}}) : value;
  return wrap(session, cast_to(session, self(), number));
}

std::string DType::repr(Interpreter&) { return (package_.empty() ? "T." : package_) + text(); }

std::string DType::str(Interpreter&) {
  return package_ +
         (!package_.empty() && text() == "float4_e2m1fnx2" ? "float4_e2m1fn_x2" : text());
}

Value wrap(ir::Type type) { return eval::make<DType>(type.name()); }

ir::Type to_type(Session& session, const Value& value) {
  const std::string name = dtype_name(session, value);
  if (name == "handle") return ir::kInt64;  // An address, as a tensor holds it.
  auto [element, lanes] = split_lanes(name);
  if (element == "float8_e4m3") element += "fn";
  if (element == "tfloat32") element = "float32";  // See tfloat32.h.
  const std::optional<ir::Type> type = ir::parse_type(element);
  if (element == "float4_e2m1_unpacked")
    session.refuse("only a tile in shared memory can hold {}; use float4_e2m1fn", name);
  if (!type || (lanes > 1 && (type->bits() * lanes % 8 != 0 || type->is_bool())) ||
      lanes > kTileLang.most_lanes)
    session.refuse("the type {} is not supported", name);
  return type->with_lanes(lanes);
}

eval::NamedValues named_dtypes(const std::string& package) {
  std::vector<std::string> names = split_names(kNames);
  for (const auto& alias : kAliases) names.emplace_back(alias.first);
  eval::NamedValues dtypes;
  for (const std::string& name : names) dtypes.emplace_back(name, eval::make<DType>(name, package));
  for (const std::string& name : split_names(kNames))
    for (const char* lanes : {"x2", "x4", "x8", "x16", "x32", "x64"})
      dtypes.emplace_back(name + lanes, eval::make<DType>(name + lanes, package));
  return dtypes;
}

Value dtype_class(Session& session) {
  eval::Class& type = session.native_type("dtype");
  type.constructor = eval::native("dtype(value)", [](Interpreter& in, const Bound& args) -> Value {
    return eval::make<DType>(dtype_name(Session::of(in), args[0]));
  });
  return type.self();
}

}  // namespace tirc::trace
