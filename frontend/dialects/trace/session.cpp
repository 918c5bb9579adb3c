#include "frontend/dialects/trace/session.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/paths.h"
#include "frontend/eval/module.h"

namespace tirc::trace {
namespace {

class Unsupported final : public eval::Object {
 public:
  Unsupported(std::string what, std::string advice)
      : what_(std::move(what)), advice_(std::move(advice)) {}

  std::string type_name() const override { return what_ + ", which is not supported"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments&) override { refuse(in); }
  MaybeValue item(Interpreter& in, const Value&) override { refuse(in); }
  Value missing_attribute(Interpreter& in, const std::string&) override { refuse(in); }

 private:
  [[noreturn]] void refuse(Interpreter& in) const {
    in.fail(what_ + " is not supported" + (advice_.empty() ? "" : "; ") + advice_);
  }

  std::string what_;
  std::string advice_;
};

// Ignores case.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (lower(letter) != lower(b[j - 1]));
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

Session::Session(eval::Options options, Target device, Diagnostics& diagnostics)
    : Interpreter(std::move(options)), target(std::move(device)), diagnostics_(diagnostics) {}

void Session::report(Severity severity, std::string message, std::vector<Note> notes) {
  Diagnostics& sink = tracing ? tracing->messages : diagnostics_;
  sink.report({severity, location(), std::move(message), std::move(notes)});
}

Builder& Session::builder(std::string_view what) const {
  if (!tracing) refuse("{} can be used only in a kernel function", what);
  return *tracing;
}

Builder& Session::kernel_builder(std::string_view what) const {
  if (!tracing || !tracing->kernel) refuse("{} can be used only inside `with T.Kernel(...)`", what);
  return *tracing;
}

ir::Var Session::make_size(std::string name, ir::Type type) {
  ir::Var size(std::move(name), type);
  sizes_.insert(size.id());
  return size;
}

bool Session::is_size(const ir::Expr& expr) const {
  const auto* variable = expr.as<ir::Variable>();
  return variable && sizes_.contains(variable->id);
}

Value Session::on_each_path(FunctionRef<Value()> operation) {
  return Paths(*this, operation).explore();
}

bool Session::is_on_a_path() const { return Paths::current(*this) != nullptr; }

void Vocabulary::def(const std::string& signature, Body body) {
  const std::string path = signature.substr(0, signature.find('('));
  set(path.substr(path.rfind('.') + 1),
      eval::native(signature, [body = std::move(body)](Interpreter& in, const Bound& args) {
        return body(Session::of(in), args);
      }));
}

void Vocabulary::alias(const std::string& name, const std::string& existing) {
  set(name, values_.at(existing));
}

void Vocabulary::lack(std::string_view prefix, std::string_view names, std::string_view advice) {
  for (const std::string& name : split_names(names))
    set(name, unsupported(std::string(prefix) + name, std::string(advice)));
}

void Vocabulary::borrow(const std::string& path, std::string_view names) {
  for (const std::string& name : split_names(names)) borrowed_[name] = path;
}

void Vocabulary::install(eval::Module& module) const {
  std::vector<std::string> names;
  for (const auto& [name, value] : values_) {
    module.set(name, value);
    names.push_back(name);
  }
  for (const auto& entry : borrowed_) names.push_back(entry.first);
  module.set("__all__", Value::tuple({names.begin(), names.end()}));
  module.fallback = [paths = borrowed_](Interpreter& in, const std::string& name) -> MaybeValue {
    if (!paths.contains(name)) return std::nullopt;
    return in.find_module(paths.at(name))->find(in, name);
  };
  module.on_missing = [names, path = module.name()](Interpreter& in,
                                                    const std::string& name) -> Value {
    in.fail(fmt::format("tirc knows no `{}` in {}{}", name, path, suggestion(name, names)));
  };
}

Value decorator(Session& session, const Value& function,
                const std::function<Value(Session&, const Value&)>& decorate) {
  if (!function.is_none()) return decorate(session, function);
  return eval::native("decorator(func)", [decorate](Interpreter& in, const Bound& args) {
    return decorate(Session::of(in), args[0]);
  });
}

Value unsupported(std::string what, std::string advice) {
  return eval::make<Unsupported>(std::move(what), std::move(advice));
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  size_t best = (name.size() + 1) / 3 + 1;
  std::string text;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(name, candidate);
    if (distance >= best) continue;
    best = distance;
    text = fmt::format("; did you mean `{}`?", candidate);
  }
  return text;
}

std::vector<std::string> split_names(std::string_view text) {
  constexpr std::string_view kSeparators = ", \t\n";
  std::vector<std::string> names;
  size_t start = 0;
  while ((start = text.find_first_not_of(kSeparators, start)) != std::string_view::npos) {
    names.emplace_back(text.substr(start, text.find_first_of(kSeparators, start) - start));
    start += names.back().size();
  }
  return names;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != &items.front()) text += separator;
    text += item;
  }
  return text;
}

}  // namespace tirc::trace
