#include "frontend/recording/load.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "frontend/dialects/tilelang/factory.h"
#include "frontend/dialects/tilelang/modules.h"
#include "frontend/dialects/tvmscript/modules.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/recording/values.h"

namespace tirc::recording {
namespace {

// One entry of a recording, ready to be evaluated for one target.
struct Replay {
  Replay(const frontend::Request& request, Diagnostics& diagnostics)
      : recording(request.path),
        entry(recording.kernel(request.entry)),
        session({}, request.target, diagnostics),
        bindings(session, request),
        decoder(session, recording, entry) {
    if (!request.defines.empty() || !request.config.empty())
      throw CompileError({}, "a recording has nothing to bind; drop -D, --each and --config");
    tilelang::add_modules(session, bindings);
    tvmscript::add_modules(session, bindings);
  }

  Recording recording;
  const Json& entry;
  trace::Session session;
  trace::Bindings bindings;
  Decoder decoder;
};

// A member that is missing or of another type is the file's fault, wherever it is found.
auto blaming_the_file(const frontend::Request& request, auto action) {
  try {
    return action();
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    throw CompileError({}, fmt::format("{} is not a valid recording:{}", request.path,
                                       text.substr(text.find(']') + 1)));
  }
}

// Makes the calls that annotate a whole function note themselves.
void note_annotations(trace::Session& session, Json& notes) {
  eval::Module& language = *session.find_module("tilelang.language");
  for (const auto& [name, parameter] : {std::pair("annotate_pass_configs", "configs"),
                                        {"annotate_compile_flags", "flags"},
                                        {"func_attr", "attrs"}})
    language.def(fmt::format("T.{}({})", name, parameter),
                 [&notes, name, original = session.attribute(language.self(), name)](
                     eval::Interpreter& in, const eval::Bound& args) {
                   if (Json note; encode(in, Value::tuple({name, args[0]}), note))
                     notes.push_back(std::move(note));
                   return in.call(original, args.arguments());
                 });
}

}  // namespace

void load(const frontend::Request& request, Diagnostics& diagnostics, frontend::Result& result) {
  result.files = {request.path};
  blaming_the_file(request, [&] {
    Replay replay(request, diagnostics);
    result.request = replay.recording.identity(replay.entry);
    result.files = replay.recording.files();
    const std::string name = replay.entry.at("name");
    const auto kernel =
        tilelang::resolve_entry(replay.session, replay.bindings, replay.decoder.kernel(), name);
    for (const Diagnostic& message : kernel->messages.all()) diagnostics.report(message);
    if (!kernel->function) return;
    ir::Module module{*kernel->function};
    module.host.name = name;
    result.module = std::move(module);
  });
}

std::vector<frontend::Entry> list_entries(const frontend::Request& request) {
  return blaming_the_file(request, [&] {
    std::vector<frontend::Entry> entries;
    for (const std::string& name : Recording(request.path).names()) entries.push_back({name});
    return entries;
  });
}

std::string evaluate(const frontend::Request& request) {
  return blaming_the_file(request, [&] {
    Diagnostics unheard;
    Replay replay(request, unheard);
    Json annotations = Json::array();
    note_annotations(replay.session, annotations);
    const Value value = replay.decoder.kernel();
    Json result = {{"type", value.as<eval::Opaque>() ? Json() : Json(value.type_name())}};
    if (const auto* kernel = value.as<trace::PrimFunc>()) {
      for (const Diagnostic& message : kernel->messages.all())
        if (message.severity == Severity::Error)
          throw CompileError(message.location, message.message, message.notes);
      result["annotations"] = annotations;
      if (kernel->function)
        result["returned"] = std::ranges::count(kernel->function->parameters,
                                                ir::ParameterRole::Returned, &ir::Parameter::role);
    }
    if (Json encoded; encode(replay.session, value, encoded)) result["value"] = encoded;
    return result.dump() + "\n";
  });
}

}  // namespace tirc::recording
