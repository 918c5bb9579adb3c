#include "runtime/family.h"

#include <cinttypes>
#include <cstring>

#include "runtime/error.h"

namespace tirc::runtime {
namespace {

class Keys {
 public:
  Keys(const tirc_entry& entry, const tirc_value* arguments)
      : entry_(entry),
        family_(*entry.family),
        parameters_(entry.parameters + entry.parameter_count - family_.key_count),
        given_(arguments + entry.parameter_count - family_.key_count) {}

  // How many keys, from the first, are those of `member`.
  uint32_t matched_by(uint32_t member) const {
    uint32_t key = 0;
    while (key < family_.key_count && equal(key, given_[key], built(member, key))) ++key;
    return key;
  }

  // Some members have the keys before `key`, but none of those has that one.
  [[gnu::cold]] tirc_status refuse(uint32_t key) const {
    fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT, "'%s' is ", parameters_[key]->name);
    append(key, given_[key]);
    const char* separator = ", but was built only for ";
    for (uint32_t member = 0; member < family_.member_count; ++member) {
      if (matched_by(member) < key || is_repeat(member, key)) continue;
      append_to_error("%s", separator);
      append(key, built(member, key));
      separator = ", ";
    }
    for (uint32_t earlier = 0; earlier < key; ++earlier) {
      append_to_error("%s%s = ", earlier == 0 ? " (with " : ", ", parameters_[earlier]->name);
      append(earlier, given_[earlier]);
    }
    if (key > 0) append_to_error(")");
    return TIRC_ERROR_INVALID_ARGUMENT;
  }

 private:
  tirc_value built(uint32_t member, uint32_t key) const {
    return family_.keys[member * family_.key_count + key];
  }

  bool equal(uint32_t key, tirc_value a, tirc_value b) const {
    switch (parameters_[key]->kind) {
      case TIRC_PARAMETER_TEXT:
        return a.text != nullptr && std::strcmp(a.text, b.text) == 0;
      case TIRC_PARAMETER_REAL:
        return a.real == b.real;
      default:
        return a.integer == b.integer;
    }
  }

  bool is_repeat(uint32_t member, uint32_t key) const {
    for (uint32_t earlier = 0; earlier < member; ++earlier) {
      if (matched_by(earlier) >= key && equal(key, built(earlier, key), built(member, key)))
        return true;
    }
    return false;
  }

  void append(uint32_t key, tirc_value value) const {
    switch (parameters_[key]->kind) {
      case TIRC_PARAMETER_TEXT:
        if (value.text == nullptr) return append_to_error("null");
        return append_to_error("\"%.200s\"", value.text);
      case TIRC_PARAMETER_REAL:
        return append_to_error("%.15g", value.real);
      default:
        return append_to_error("%" PRId64, value.integer);
    }
  }

  const tirc_entry& entry_;
  const tirc_family& family_;
  const tirc_parameter* const* parameters_;
  const tirc_value* given_;
};

}  // namespace

tirc_status choose_member(const tirc_entry& entry, const tirc_value* arguments,
                          const tirc_entry** member) {
  const tirc_family& family = *entry.family;
  const Keys keys(entry, arguments);
  uint32_t most = 0;
  for (uint32_t i = 0; i < family.member_count; ++i) {
    const uint32_t matched = keys.matched_by(i);
    if (matched == family.key_count) {
      *member = family.members[i];
      return TIRC_OK;
    }
    if (matched > most) most = matched;
  }
  return keys.refuse(most);
}

}  // namespace tirc::runtime
