// Collects the statements of one function as its body is traced.
#pragma once

#include <unordered_set>

#include "frontend/dialects/trace/dialect.h"
#include "frontend/dialects/trace/session.h"
#include "frontend/eval/journal.h"
#include "ir/arith/analyzer.h"
#include "ir/function.h"
#include "ir/visitor.h"

namespace tirc::trace {

enum class BlockKind { Function, Kernel, Branch, Loop, Parallel };

// The values of the compile-time sizes that a body asks for by name, or a refusal.
using ConstLookup = std::function<Values(const std::vector<std::string>&)>;

// The local variables that keep Python's numbers across device control flow: see python_state.h.
struct KeptValues {
  // It is an error if a loop reads the variable, and nothing reads its result after the loop.
  struct Ambiguous {
    uint64_t variable;
    uint64_t result;
    CompileError error;
  };
  std::set<uint64_t> variables;  // Storages.
  std::vector<Ambiguous> ambiguous;
};

// The session traces into this while it lives.
class Builder {
 public:
  Builder(Session& session, const Dialect& language);
  virtual ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Dialect& dialect;

  // Blocks. What one defines ends with it.

  void open(BlockKind kind);
  void open_branch(const ir::Expr& condition);
  ir::Stmt close();
  ir::Stmt nest(BlockKind kind, FunctionRef<void()> body);
  ir::Stmt branch(const ir::Expr& condition, FunctionRef<void()> body);
  // When the current block closes, `wrap` gets all that it has been given from here on.
  using Wrap = std::function<ir::Stmt(const ir::Stmt&)>;
  void enclose_rest(Wrap wrap);
  bool has_enclosures() const { return !blocks_.back().enclosures.empty(); }

  Moment now() { return ++session_.clock; }
  // When the innermost open block of this kind opened, or 0.
  Moment innermost(BlockKind kind) const;
  // Whether a loop that is still open opened between the two.
  bool loop_opened_between(Moment first, Moment last) const;
  bool is_open(Moment block) const;
  BlockKind current_kind() const { return blocks_.back().kind; }
  size_t statement_count() const { return blocks_.back().stmts.size(); }

  // Earlier places, each in a block that is still open.

  Place here() const { return {blocks_.back().opened, statement_count()}; }
  ir::Stmts statements_since(const Place& place) const;
  // `stmt` can use only what was defined there.
  void insert(const Place& place, const ir::Stmt& stmt);
  // Of a place in the current block.
  void discard_since(const Place& place);
  // Shows `check` the body of the outermost loop that has opened since, if any, when that closes.
  void check_loop_around(const Place& place, std::function<void(const ir::Stmt&)> check);

  // Statements. Each is refused if it uses what a closed block defined.

  void add(const ir::Stmt& stmt);
  template <class T>
  void emit(T fields) {
    add({std::move(fields), session_.location()});
  }
  void perform(ir::Op op, ir::Exprs args = {});
  void allocate(ir::Allocate allocation);
  // A new variable that holds what `value` is now.
  ir::Var let(const std::string& name, const ir::Expr& value);
  // `value` itself, unless it reads memory.
  ir::Expr snapshot(const ir::Expr& value, const std::string& name = "value");
  // A new int32 or int64 variable of the current block that counts up to `extent`.
  ir::Var counter(const std::string& name, const ir::Expr& extent);
  void define(const ir::Var& var) { define(var.id()); }
  void define(const ir::Storage& storage) { define(storage->id); }

  // An atomic is emitted where Python evaluates it, even as an argument that turns out to be lazy.
  // This takes back those of the current Python statement that `value` needs and `others` do not.
  ir::Stmt reclaim_atomics(const ir::Expr& value, const ir::Exprs& others);
  void start_python_statement() { blocks_.back().settled = statement_count(); }

  bool is_live(const ir::Expr& expr) const { return !first_dead_name(expr); }
  bool is_live(const ir::Storage& storage) const { return live_.contains(storage->id); }
  void require_live(const ir::Expr& expr) const;
  void require_live(const ir::Storage& storage) const;

  // Integer reasoning.

  // A constant if `extent` is one, seeing through named values; otherwise simplified.
  ir::Expr simplify(const ir::Expr& extent);
  bool can_prove(const ir::Expr& condition, const ir::Exprs& facts = {});

  // Whether a local variable can be allocated here.
  virtual bool has_locals() const { return kernel.has_value(); }
  // Stores to an element, or to a vector of elements, by the dialect's rules.
  virtual void assign(const ir::Expr& place, const Value& value);
  KeptValues kept;
  std::function<void()> before_leaving_iteration;  // Called ahead of a `break` or `continue`.
  // With the formulas of small named integers in place of their names.
  ir::Expr expand(const ir::Expr& expr) const { return ir::substitute(expr, definitions_); }

  // The function so far. Its body and its sizes come with finish().
  ir::Function function;
  void add_parameter(ir::Parameter parameter);
  // Whether `size` uses only constants, dynamic sizes and scalar parameters.
  bool is_known_to_caller(const ir::Expr& size) const;
  // The arguments in the order of `signature`, however they were declared; then the returned
  // tensors.
  void sort_parameters(const std::vector<ast::Parameter>& signature);
  // Any tensor may overlap another, those that are declared later included.
  void allow_overlaps();
  ir::Function finish();
  std::vector<std::function<void(ir::Function&)>> finishers;  // Applied last.
  // Adds a finisher, unless it is there.
  void finish_once(void (*finisher)(ir::Function&));
  ConstLookup constants;  // Empty where the function can ask for none.
  Diagnostics messages;

  std::optional<ir::Kernel> kernel;          // The open one, without its body.
  ir::Shape cluster_shape;                   // Of that kernel, along all three axes.
  std::map<uint64_t, ir::Layout> layouts;    // The author's, by storage.
  std::map<uint64_t, Value> tensor_layouts;  // The same, of global tensors.
  std::set<uint64_t> tfloat32_storages;
  std::set<uint64_t> cluster_barriers;  // Storages.
  std::set<uint64_t> pinned;  // Storages that are reached by flat offsets, and so keep their shape.

  // The `with T.If` statements that are open.
  std::vector<ir::If> open_ifs;

 private:
  struct Block {
    BlockKind kind;
    Moment opened;
    std::unique_ptr<ir::Analyzer::Scope> facts;
    ir::Stmts stmts;
    std::vector<uint64_t> defined;
    size_t settled = 0;  // Statements that came from earlier Python statements.
    std::vector<std::pair<size_t, Wrap>> enclosures;  // With the statement that each starts at.
    std::multimap<size_t, ir::Stmt> insertions;       // By the statement that each goes ahead of.
    std::vector<std::function<void(const ir::Stmt&)>> checks;
    std::unique_ptr<eval::Journal::Span> python_changes;  // Null if it runs exactly once.
  };

  size_t depth_of(const Place& place) const;

  void define(uint64_t id);
  ir::Stmt trace_open_block(FunctionRef<void()> body);
  std::optional<std::string> first_dead_name(const ir::Expr& expr) const;
  void add_size_parameters();

  Session& session_;
  Builder* outer_;
  ir::Analyzer analyzer_;
  std::vector<Block> blocks_;
  std::unordered_set<uint64_t> live_;  // Variables and storages.
  ir::Substitution definitions_;       // Of small pure integers, fully expanded.
};

// A traced function. A file may define kernels that tirc refuses next to the one that is wanted, so
// its faults are kept here until it is chosen.
struct PrimFunc final : eval::Object {
  std::string type_name() const override { return "PrimFunc"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments&) override {
    in.fail("this launches a kernel, which cannot happen while compiling");
  }

  std::optional<ir::Function> function;  // Null if tracing failed.
  Diagnostics messages;
};

// The variables that `body` reads, by id.
std::unordered_set<uint64_t> used_variables(const ir::Stmt& body);

}  // namespace tirc::trace
