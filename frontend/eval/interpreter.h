// Runs Python at compile time. It knows nothing of kernels: a dialect adds modules (module.h),
// kinds of value (value.h) and rules for the bodies that it traces (rules.h).
//
// An interpreter serves one thread and shares nothing with any other. Whatever goes wrong in the
// user's program is thrown as a CompileError.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "frontend/eval/value.h"
#include "ir/diagnostic.h"
#include "ir/function_ref.h"

namespace tirc::eval {

class Class;
class Importer;
class Journal;
class Module;
struct NameUses;
struct RunOrder;

struct Limits {
  // Statements and expressions evaluated, and items made or visited.
  int64_t steps = 20'000'000;
  int call_depth = 500;
  size_t stack_bytes = size_t{6} << 20;
  int64_t items = int64_t{1} << 22;  // Of one container, or bytes of one string.
  int64_t integer_bits = 1 << 16;
};

struct Options {
  std::vector<std::string> import_folders;        // Searched after the main file's own folder.
  std::function<void(const std::string&)> print;  // Gets print()'s text; may be empty.
  Limits limits;
};

// A Python exception: unlike any other CompileError, `except` can catch it.
class PythonError : public CompileError {
 public:
  PythonError(Location location, std::string message, Value raised)
      : CompileError(std::move(location), std::move(message)), exception(std::move(raised)) {}
  Value exception;
};

// The kernel needs a value that comes from a package which tirc does not have.
class UnknownValueError : public CompileError {
 public:
  using CompileError::CompileError;
};

// Unwinds a top-level statement that can wait: see Interpreter::postpone_if_possible.
struct Postponed {};

// A Python module compiled into the program by tirc_embed_python (cmake/EmbedPython.cmake).
struct EmbeddedModule {
  std::string_view name;
  std::string_view source;
  bool is_package = false;
};

class Interpreter {
 public:
  explicit Interpreter(Options options = {});
  virtual ~Interpreter();

  // Modules. Names are dotted, and parents that nobody adds exist as empty packages. Nothing is
  // filled or parsed before its first import. These win over the user's files of the same name.

  void add_native_module(std::string name, std::function<void(Interpreter&, Module&)> fill);
  // Errors inside are reported at the user's call. The text must outlive the interpreter.
  void add_python_module(const EmbeddedModule& module);
  void add_module_alias(std::string name, std::string target);
  // Null if there is none.
  Module* find_module(const std::string& name);
  // Parses the main file, which runs when one of its names is first asked for.
  Module& load(const std::shared_ptr<const SourceFile>& file);
  // The user's files, the main one first, for dependency files.
  const std::vector<std::string>& files_read() const;
  // Evaluates an expression among a module's names, with `extra` ones in front. `origin` stands
  // for the file's name in messages.
  Value evaluate_text(Module& module, const std::string& text, const std::string& origin,
                      const NamedValues& extra = {});

  // Asked for the value of a name whose own comes from an unknown package, or cannot be computed.
  std::function<MaybeValue(const std::string& name)> replace_unknown;
  // Call before work that only a kernel's user needs, such as tracing it. A top-level statement
  // whose turn it is then waits until one of its names is read.
  void postpone_if_possible() const;

  // Run-time values.

  // Gives what `operation` does. A dialect that lets it ask for the truth of a run-time value may
  // run it once for each answer.
  virtual Value on_each_path(FunctionRef<Value()> operation) { return operation(); }
  // Whether that is under way.
  virtual bool is_on_a_path() const { return false; }
  // While set, a run-time value equals only itself, as the key of a cache should.
  bool compares_identity = false;
  Journal& journal() { return *journal_; }

  // Errors.

  // The user's expression or statement that is being evaluated, with the chain of calls that led
  // to it. Inside a native function it is the call.
  Location location() const;
  // `place`, in the function that is running now, with that chain of calls.
  Location locate(const Location& place) const;
  // Refuses the program at location(). Python cannot catch this.
  [[noreturn]] void fail(std::string message, std::vector<Note> notes = {}) const;
  // Throws Object::doubt.
  [[noreturn]] void refuse_doubted(const Object& object) const;
  // Raises a builtin exception, such as "ValueError".
  [[noreturn]] void raise(const std::string& type, const std::string& message);
  [[noreturn]] void raise(const Value& exception);
  bool is_error(const PythonError& error, const std::string& type);
  // Raises TypeError: "`what` must be `wanted`, not ...". For an Opaque, blames the import instead.
  [[noreturn]] void wrong_type(const Value& value, std::string_view what, std::string_view wanted);

  // Conversions; `what` names the value in the error.

  int64_t to_int(const Value& value, std::string_view what = "the value");
  double to_float(const Value& value, std::string_view what = "the value");  // Ints too.
  const std::string& to_str(const Value& value, std::string_view what = "the value");
  Values to_values(const Value& iterable);

  // Python's operations, on any values.

  Value call(const Value& callee, const Arguments& arguments = {});
  Value call_method(const Value& object, const std::string& name, Values arguments = {});
  MaybeValue find_attribute(const Value& object, const std::string& name);
  Value attribute(const Value& object, const std::string& name);
  void set_attribute(const Value& object, const std::string& name, const Value& value);
  Value item(const Value& object, const Value& index);
  void set_item(const Value& object, const Value& index, const Value& value);
  void delete_item(const Value& object, const Value& index);
  int64_t length(const Value& object);
  bool contains(const Value& container, const Value& needle);
  Value unary(ast::UnaryOp op, const Value& operand);
  Value binary(ast::BinaryOp op, const Value& left, const Value& right);
  Value in_place(ast::BinaryOp op, const Value& left, const Value& right);
  Value compare(ast::CompareOp op, const Value& left, const Value& right);
  bool equals(const Value& left, const Value& right);
  size_t hash(const Value& value);
  bool truth(const Value& value);
  Value iterate(const Value& iterable);
  MaybeValue next(const Value& iterator);
  std::string repr(const Value& value);
  std::string str(const Value& value);

  // Types and builtins.

  // The type of the native objects with this type_name(), made at first use. Export it from a
  // module for isinstance(); see Class::constructor.
  Class& native_type(const std::string& name);
  Class& type_of(const Value& value);
  bool is_instance(const Value& value, const Value& type_or_types);
  MaybeValue find_builtin(const std::string& name);
  Value builtin(const std::string& name);
  // The answer of the first argument whose Object::builtin takes the call.
  MaybeValue defer_builtin(std::string_view name, const Values& arguments);
  const Value& ellipsis() const { return ellipsis_; }
  const Value& not_implemented() const { return not_implemented_; }

  // Limits.

  void spend(int64_t steps) {
    steps_left_ -= steps;
    if (steps_left_ < 0) fail_out_of_steps();
  }
  // Sets the steps that are left, and gives the old number.
  int64_t exchange_steps(int64_t steps) { return std::exchange(steps_left_, steps); }
  // Call before making a container or string of this size.
  void check_size(int64_t items) const;
  void check_stack() const;
  const Options& options() const { return options_; }

  // Makes `place`, which must outlive it, the location() for a while.
  class At {
   public:
    At(Interpreter& in, const Location& place) : in_(in), previous_(in.place_) {
      in.place_ = &place;
    }
    At(const At&) = delete;
    ~At() { in_.place_ = previous_; }

   private:
    Interpreter& in_;
    const Location* previous_;
  };

  // The rest is for the interpreter's own use.

  // A link in the chain of calls. An empty name starts a new chain.
  class Activation {
   public:
    Activation(Interpreter& in, std::string_view callee, const Module& module);
    Activation(const Activation&) = delete;
    ~Activation();

   private:
    friend class Interpreter;
    Interpreter& in_;
    Activation* outer_;
    const Location* call_place_;
    std::string_view callee_;
    bool is_users_;
    int depth_;
    mutable std::optional<std::shared_ptr<const CallSite>> chain_;
  };

  Importer& importer() { return *importer_; }
  RunOrder& run_order() { return *run_order_; }
  const NameUses& name_uses(const ast::Body& body);
  const ast::Expr& parse_and_keep(const std::string& text, const std::string& origin);
  // Has the object drop its references when the interpreter ends, which frees cycles.
  void track(Object& object);
  // The exceptions that `except` clauses are handling now, innermost last.
  std::vector<std::exception_ptr> handled;
  // The running `try` statements, in any function, that expect an import to fail.
  int import_guards = 0;
  // The containers whose repr() is being written.
  std::vector<const Object*> printing;

 private:
  [[noreturn]] void fail_out_of_steps() const;
  static std::shared_ptr<const CallSite> chain_of(const Activation* activation);
  static Location users_place(const Location* place, const Activation* activation);

  Options options_;
  int64_t steps_left_;
  uintptr_t stack_base_;
  const Location* place_ = nullptr;
  Activation* activation_ = nullptr;
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<RunOrder> run_order_;
  std::unique_ptr<Importer> importer_;
  std::vector<ast::ExprPtr> kept_expressions_;
  std::unordered_map<const ast::Body*, std::unique_ptr<NameUses>> name_uses_;
  std::map<std::string, std::shared_ptr<Class>> native_types_;
  std::vector<std::weak_ptr<Object>> tracked_;
  size_t next_sweep_ = 0;  // The size of tracked_ at which its dead are removed.
  std::unordered_map<std::string, Value> builtins_;
  Value ellipsis_;
  Value not_implemented_;
};

}  // namespace tirc::eval
