// Element types as Python sees them: strings with a few more powers.
#pragma once

#include "frontend/dialects/trace/text_like.h"

namespace tirc::trace {

// May name a type that the IR lacks; that is refused only where a kernel uses it.
class DType final : public TextLike {
 public:
  // `package` is written in front of the name when it is printed.
  explicit DType(const std::string& name, std::string package = "");

  std::string type_name() const override { return "dtype"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  std::string repr(Interpreter& in) override;
  std::string str(Interpreter& in) override;

 private:
  std::string package_;
};

// "float16x2" has the element "float16". A count below `fewest` is left as a part of the name.
std::pair<std::string, int> split_lanes(const std::string& name, int fewest = 2);

Value wrap(ir::Type type);
// From a dtype, its name, or Python's int, float or bool.
ir::Type to_type(Session& session, const Value& value);

// Every name that a dtype goes by, with the dtype.
eval::NamedValues named_dtypes(const std::string& package = "");
// The class of dtypes, which makes one from whatever to_type takes.
Value dtype_class(Session& session);

}  // namespace tirc::trace
