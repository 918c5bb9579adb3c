#include "frontend/dialects/tilelang/space.h"

#include <algorithm>

#include "frontend/eval/objects.h"

namespace tirc::tilelang {
namespace {

using eval::Value;
using trace::Bindings;
using trace::Session;

constexpr size_t kLargestSpace = 100'000;

bool reads_back(Session& session, Bindings& bindings, const std::string& text, const Value& value) {
  try {
    return session.equals(bindings.evaluate(text, "<configuration>"), value);
  } catch (const CompileError&) {
    return false;
  }
}

// A binding is text, so a value needs an expression that gives it again.
frontend::Binding spell(Session& session, Bindings& bindings, const std::string& name,
                        const Value& value) {
  const std::string shown = session.repr(value);
  if (!value.object()) return {name, shown};
  const std::string plain = session.str(value);
  for (const std::string& text : {shown, plain, "T." + plain})
    if (reads_back(session, bindings, text, value)) return {name, text};
  throw CompileError({}, fmt::format("cannot vary `{}` over {}, which no configuration file can "
                                     "hold; vary a number or a string that selects it",
                                     name, shown));
}

Space items_of(Session& session, Bindings& bindings, const frontend::Binding& axis,
               std::string_view flag) {
  std::string spaced = axis.name;
  std::replace(spaced.begin(), spaced.end(), ',', ' ');
  const std::vector<std::string> names = trace::split_names(spaced);
  const Value all = bindings.evaluate(axis.expression, fmt::format("<{} {}>", flag, axis.name));
  const bool is_single = !all.object() || all.as_str();
  Space items;
  for (const Value& item : is_single ? eval::Values{all} : session.to_values(all)) {
    const eval::Values alone = {item};
    const eval::Values* values = names.size() == 1 ? &alone : item.as_sequence();
    if (!values || values->size() != names.size())
      throw CompileError({}, fmt::format("{} {} needs tuples of {} values, not {}", flag, axis.name,
                                         names.size(), session.repr(item)));
    frontend::Configuration& configuration = items.emplace_back();
    for (size_t index = 0; index < names.size(); ++index)
      configuration.push_back(spell(session, bindings, names[index], (*values)[index]));
  }
  if (items.empty()) throw CompileError({}, fmt::format("{} {} has no values", flag, axis.name));
  return items;
}

}  // namespace

Space space_of_dicts(Session& session, Bindings& bindings, const Value& configs) {
  Space space;
  for (const Value& config : session.to_values(configs)) {
    if (!config.as<eval::Dict>()) session.wrong_type(config, "a configuration", "a dict");
    frontend::Configuration& configuration = space.emplace_back();
    for (const auto& [name, value] : config.as<eval::Dict>()->entries())
      configuration.push_back(
          spell(session, bindings, session.to_str(name, "a key of a configuration"), value));
  }
  return space;
}

Space space_of_axes(Session& session, Bindings& bindings,
                    const std::vector<frontend::Binding>& axes, std::string_view flag) {
  Space space(1);
  for (const frontend::Binding& axis : axes) {
    const Space items = items_of(session, bindings, axis, flag);
    if (space.size() * items.size() > kLargestSpace)
      throw CompileError({}, fmt::format("{} gives over {} combinations", flag, kLargestSpace));
    Space longer;
    for (const frontend::Configuration& head : space) {
      for (const frontend::Configuration& tail : items) {
        frontend::Configuration& joined = longer.emplace_back(head);
        joined.insert(joined.end(), tail.begin(), tail.end());
      }
    }
    space = std::move(longer);
  }
  return space;
}

}  // namespace tirc::tilelang
