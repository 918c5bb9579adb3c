// I.ir_module: a class whose functions can call one another.
#include "frontend/dialects/tvmscript/functions.h"
#include "frontend/eval/class.h"

namespace tirc::tvmscript {
namespace {

class ScriptModule final : public eval::Object {
 public:
  explicit ScriptModule(eval::Namespace members) : members_(std::move(members)) {}

  std::string type_name() const override { return "IRModule"; }
  void drop_references() override { members_.clear(); }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (const Value* member = members_.find(name)) return *member;
    return name == "__prim_func__" ? in.attribute(entry(Session::of(in)), name)
                                   : harmless_method(name, self());
  }
  MaybeValue item(Interpreter& in, const Value& index) override {
    return in.attribute(self(), in.to_str(index, "a function's name"));
  }

 private:
  // `main`, or the only function that is not private.
  Value entry(Session& session) const {
    Values exported;
    for (const auto& [name, member] : members_.all()) {
      if (member.type_name() != "PrimFunc") continue;
      if (name == "main") return member;
      if (!session.truth(session.attribute(member, "is_private"))) exported.push_back(member);
    }
    if (exported.size() != 1)
      session.refuse("the module has no `main`, and {} functions that are not private",
                     exported.size());
    return exported[0];
  }

  eval::Namespace members_;
};

}  // namespace

void define_ir_module(Vocabulary& words) {
  words.def("I.ir_module(mod=None, *, check_well_formed=True, s_tir=False)", [](Session& session,
                                                                                const Bound& args) {
    return decorator(session, args["mod"], [](Session& inside, const Value& value) -> Value {
      if (!value.as<eval::Class>()) inside.wrong_type(value, "an ir_module", "a class");
      auto module = eval::make<ScriptModule>(value.as<eval::Class>()->members);
      inside.track(*module);
      return module;
    });
  });
  for (const char* name : {"module_attrs", "module_global_infos", "module_set_attr", "vdevice",
                           "lookup_vdevice", "dummy_global_info"})
    words.def(fmt::format("I.{}(*args, **kwargs)", name),
              [](Session&, const Bound&) { return Value(); });
  words.def("I.meta_var(value)", [](Session&, const Bound& args) { return args["value"]; });
  words.alias("pyfunc", "meta_var");
  words.borrow("tvm.script.tirx",
               "Call Lambda Prim PrimType Ptr Range StringImm Var constexpr dtype dynamic");
}

}  // namespace tirc::tvmscript
