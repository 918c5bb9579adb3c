// `annotations=`, the second way to give a loop or a tile operation its settings.
#pragma once

#include <map>

#include "frontend/dialects/tilelang/names.h"

namespace tirc::tilelang {

class CallAnnotations {
 public:
  // Refuses every key but those that cannot change a result and those in `honoured`, which the
  // caller must read. The dict may stand at any position, since releases differ in that.
  CallAnnotations(Session& session, const Bound& args, std::string_view honoured = "");

  // An annotation overrules the keyword of the same meaning.
  Value get(const std::string& key, const Value& keyword = {}) const {
    return values_.contains(key) ? values_.at(key) : keyword;
  }

 private:
  std::map<std::string, Value> values_;
};

// For a call that honours no annotation.
inline void require_hints(Session& session, const Bound& args) {
  const CallAnnotations checked(session, args);
}

}  // namespace tirc::tilelang
