#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/unknown_effects.h"

namespace tirc::eval {

Opaque::Opaque(std::string origin, Location location)
    : origin_(origin), path_(std::move(origin)), location_(std::move(location)) {
  location_.caller.reset();
}

void Opaque::refuse(Interpreter& in) const {
  std::vector<Note> notes;
  if (location_.file)
    notes.push_back(
        {location_, fmt::format("'{}' comes from here; add your module's folder with -I, "
                                "or pass the variable that gets the value with -D",
                                origin_)});
  const std::string use = path_ == origin_ ? "" : fmt::format(" (through '{}')", path_);
  throw UnknownValueError(
      in.location(),
      fmt::format("this depends on '{}'{}, which is not available at compile time", origin_, use),
      std::move(notes));
}

void Opaque::check_known(Interpreter& in, const Value& value) {
  if (const Opaque* opaque = value.as<Opaque>()) opaque->refuse(in);
  if (value.object() && value.object()->doubt) in.refuse_doubted(*value.object());
}

Value Opaque::derive(const std::string& suffix) const {
  constexpr size_t kLongestPath = 200;
  auto result = make<Opaque>(origin_, location_);
  result->path_ = path_.size() < kLongestPath ? path_ + suffix : path_;
  return result;
}

MaybeValue Opaque::attribute(Interpreter& in, const std::string& name) {
  if (!in.importer().is_ours(origin_)) in.run_order().unknown_uses.note(self(), in.location());
  return derive("." + name);
}

bool Opaque::set_attribute(Interpreter& in, const std::string&, const Value& value) {
  doubt_effects_of_call(in, derive(""), {value});
  return true;
}

// A call is skipped, so it must have no effect that the kernel could see.
MaybeValue Opaque::call(Interpreter& in, const Arguments& arguments) {
  Values all = arguments.positional;
  for (const auto& keyword : arguments.keywords) all.push_back(keyword.second);
  for (const Value& each : all)
    if (each.object() && each.object()->is_runtime_value()) refuse(in);
  if (!all.empty() && all[0].as<List>() &&
      changes_first_argument(path_.substr(path_.rfind('.') + 1)))
    refuse(in);
  if (!in.importer().is_ours(origin_)) in.run_order().unknown_uses.note(self(), in.location());
  if (origin_ != "atexit") doubt_effects_of_call(in, self(), all);
  return derive("(...)");
}

MaybeValue Opaque::item(Interpreter&, const Value&) { return derive("[...]"); }

bool Opaque::set_item(Interpreter& in, const Value&, const Value& value) {
  if (value.object() && value.object()->is_runtime_value()) refuse(in);
  doubt_effects_of_call(in, derive(""), {value});
  return true;
}

MaybeValue Opaque::unary(Interpreter&, ast::UnaryOp) { return derive(""); }
MaybeValue Opaque::binary(Interpreter&, ast::BinaryOp, const Value&, bool) { return derive(""); }
MaybeValue Opaque::compare(Interpreter&, ast::CompareOp, const Value&) { return derive(""); }
bool Opaque::truth(Interpreter& in) { refuse(in); }
MaybeValue Opaque::enter(Interpreter&) { return derive(""); }
std::string Opaque::repr(Interpreter&) { return fmt::format("<unknown {}>", path_); }
MaybeValue Opaque::builtin(Interpreter&, std::string_view, const Values&) { return derive(""); }

}  // namespace tirc::eval
