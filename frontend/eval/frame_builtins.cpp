#include "frontend/eval/frame_builtins.h"

#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"

namespace tirc::eval {
namespace {

Value local_names(Frame& frame) {
  auto names = make<Dict>();
  for (const auto& [name, value] : frame.locals()) names->set(frame.interpreter(), name, value);
  return names;
}

Value import_module(Frame& frame, const Arguments& arguments) {
  Interpreter& in = frame.interpreter();
  const std::string& name = in.to_str(arguments.positional[0], "a module's name");
  const Value module = in.importer().import_by_name(name, in.import_guards > 0);
  bool has_fromlist = arguments.positional.size() > 3 && in.truth(arguments.positional[3]);
  for (const auto& [keyword, value] : arguments.keywords)
    has_fromlist |= keyword == "fromlist" && in.truth(value);
  return has_fromlist ? module
                      : in.importer().import_by_name(name.substr(0, name.find('.')), false);
}

}  // namespace

MaybeValue call_with_frame(Frame& frame, const Opaque& callee, const Arguments& arguments) {
  Interpreter& in = frame.interpreter();
  const std::string& name = callee.path();
  const Values& given = arguments.positional;
  if (name == "globals" || (name == "locals" && frame.is_top_level()))
    return in.attribute(frame.module().self(), "__dict__");
  if (name == "locals") return local_names(frame);
  if (name == "__import__" && !given.empty() && given[0].as_str())
    return import_module(frame, arguments);
  if (name == "eval" && given.size() == 1 && given[0].as_str())
    return frame.evaluate(in.parse_and_keep(*given[0].as_str(), "<eval>"));
  // Passing it over would leave names with their old values.
  if (name == "exec") callee.refuse(in);
  return {};
}

}  // namespace tirc::eval
