// What an expression that is not evaluated may refer to, among the objects that exist already.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "frontend/eval/value.h"

namespace tirc::eval {

struct Reference {
  enum class Kind {
    Itself,
    Holder,   // A new container or instance, with `value` somewhere inside.
    Heir,     // A new instance of the class `value`.
    Method,   // The function `value`, which has its first argument already.
    Changer,  // A method of the container `value`, such as `append`.
    Taker,    // Likewise, but it also gives an item, as `pop` does.
    Getter,   // `get`.
    Code,     // A function, class or module that the code itself defines. See `code`.
  };

  Kind kind = Kind::Itself;
  Value value;
  void* code = nullptr;
};

class References {
 public:
  References() = default;
  // Empty unless something can be changed through `value`.
  explicit References(const Value& value);
  explicit References(const Reference& reference) { add(reference); }

  // Each tells whether anything was new.
  bool add(const Reference& reference);
  bool add(const References& others);

  // What a new container of these refers to.
  References held() const;
  // What an item of one of these refers to, or with `has_fields` also an attribute.
  References parts(bool has_fields = false) const;
  // A copy, so that one can add while iterating.
  std::vector<Reference> all() const;
  bool empty() const { return items_.empty(); }

 private:
  std::map<std::pair<const void*, Reference::Kind>, Reference> items_;
};

inline References operator|(References left, const References& right) {
  left.add(right);
  return left;
}

// Whether `value` is a list, a dict, a set, an iterator, or an instance whose fields can change.
bool is_changeable(Interpreter& in, const Value& value);

}  // namespace tirc::eval
