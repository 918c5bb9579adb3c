#include "frontend/eval/patterns.h"

#include <algorithm>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

class Matcher {
 public:
  Matcher(Frame& frame, const Value& subject)
      : frame_(frame), in_(frame.interpreter()), subject_(subject) {}

  bool operator()(const ast::ValuePattern& node) {
    const Value wanted = frame_.evaluate(*node.value);
    const bool by_identity = wanted.is_none() || wanted.as_bool();
    return in_.truth(
        in_.compare(by_identity ? ast::CompareOp::Is : ast::CompareOp::Eq, subject_, wanted));
  }

  bool operator()(const ast::CapturePattern& node) {
    return (!node.pattern || matches(frame_, *node.pattern, subject_)) &&
           capture(node.name, subject_);
  }

  bool operator()(const ast::StarPattern& node) { return capture(node.name, subject_); }

  bool operator()(const ast::OrPattern& node) {
    return std::any_of(node.alternatives.begin(), node.alternatives.end(),
                       [&](const auto& each) { return matches(frame_, *each, subject_); });
  }

  bool operator()(const ast::SequencePattern& node) {
    if (!subject_.as_sequence() && !subject_.as<Range>()) return false;
    const Values items = in_.to_values(subject_);
    const auto is_star = [](const ast::PatternPtr& each) { return each->as<ast::StarPattern>(); };
    const bool has_star = std::any_of(node.items.begin(), node.items.end(), is_star);
    const int64_t spare = std::ssize(items) - (std::ssize(node.items) - has_star);
    if (has_star ? spare < 0 : spare != 0) return false;
    auto next = items.begin();
    for (const ast::PatternPtr& each : node.items) {
      const auto first = std::exchange(next, next + (is_star(each) ? spare : 1));
      if (!matches(frame_, *each, is_star(each) ? Value::list(Values(first, next)) : *first))
        return false;
    }
    return true;
  }

  bool operator()(const ast::MappingPattern& node) {
    if (!subject_.as<Dict>()) return false;
    const auto rest = make<Dict>();
    rest->update(in_, subject_);
    for (size_t i = 0; i < node.keys.size(); ++i) {
      const Value key = frame_.evaluate(*node.keys[i]);
      const MaybeValue found = rest->find(in_, key);
      if (!found || !matches(frame_, *node.values[i], *found)) return false;
      rest->erase(in_, key);
    }
    return capture(node.rest, rest);
  }

  bool operator()(const ast::ClassPattern& node) {
    const Value type = frame_.evaluate(*node.type);
    if (!in_.is_instance(subject_, type)) return false;
    const MaybeValue order = in_.find_attribute(type, "__match_args__");
    for (size_t i = 0; i < node.positional.size(); ++i) {
      const bool holds = order ? field_matches(in_.to_str(in_.item(*order, i)), *node.positional[i])
                               : matches(frame_, *node.positional[i], subject_);
      if (!holds) return false;
    }
    for (size_t i = 0; i < node.keyword_names.size(); ++i)
      if (!field_matches(node.keyword_names[i], *node.keyword_patterns[i])) return false;
    return true;
  }

 private:
  bool capture(const std::string& name, const Value& value) {
    if (!name.empty()) frame_.set(name, value);
    return true;
  }

  bool field_matches(const std::string& name, const ast::Pattern& pattern) {
    const MaybeValue field = in_.find_attribute(subject_, name);
    return field && matches(frame_, pattern, *field);
  }

  Frame& frame_;
  Interpreter& in_;
  const Value& subject_;
};

}  // namespace

bool matches(Frame& frame, const ast::Pattern& pattern, const Value& subject) {
  const Interpreter::At at(frame.interpreter(), pattern.location);
  Opaque::check_known(frame.interpreter(), subject);
  return std::visit(Matcher(frame, subject), pattern.node);
}

}  // namespace tirc::eval
