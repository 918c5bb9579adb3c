// What is known while one TVMScript function is traced, and the parts of the dialect's vocabulary.
#pragma once

#include <array>

#include "frontend/dialects/trace/bindings.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/eval/rules.h"

namespace tirc::tvmscript {

using namespace trace;

// The import decides: `tir` is classic, and `tirx` has scalars that assignment changes.
enum class Generation { Classic, Current };

// A `with T.block(...)` whose body is being traced.
struct OpenBlock {
  ir::Block node;
  ir::Expr predicate;
  std::vector<ir::Storage> written;   // As T.writes lists them.
  std::vector<ir::Shape> alignments;  // Each (place in `written`, dim, factor, remainder).
};

// What the ids of a T.device_entry() have said about its launch.
struct NativeLaunch {
  std::array<ir::Var, 3> blocks;
  ir::Exprs grid;
  ir::Var thread;
  bool has_ids = false;
  int64_t threads = 0;  // 0 until an id spans the block.
  int64_t unit = 1;     // The threads of the largest group that an id spans.
};

// A loop over an axis of the launch.
struct BoundAxis {
  ir::ForKind kind;
  ir::Expr index, extent;
  Moment scope = 0;
};

class Script final : public Builder {
 public:
  explicit Script(Session& session);
  // Refuses `what` outside a TVMScript function.
  static Script& of(Session& session, std::string_view what = "this");

  Moment scope() const { return innermost(current_kind()); }
  bool in_kernel() const { return is_open(kernel_scope_); }
  bool has_locals() const override { return in_kernel(); }
  void assign(const ir::Expr& place, const Value& value) override;
  // The rest of the current scope is device code.
  void enter_kernel();
  // The same, as the body of a loop of this kind.
  void enter_bound_loop(const ir::Var& var, const ir::Expr& extent, ir::ForKind kind);
  // The innermost loop over that axis. With none, the kernel can have none: the extent is 1.
  BoundAxis axis(ir::ForKind kind);
  bool binds(ir::ForKind kind) const;
  // Makes the rest of the current scope the body of a bound loop.
  void bind_rest(const ir::Var& var, const ir::Expr& extent, ir::ForKind kind);

  // A value that the name which it is assigned to stands for, whatever that name held before.
  Value introduce(const ir::Expr& expr);
  bool is_introduced(const Value& value) const;

  // A variable from `T.int32()` or the like that nothing has given a value yet.
  bool is_free(const ir::Expr& expr) const;
  // For the rest of the scope, the declared size `var` means `value`.
  void match(const ir::Var& var, const ir::Expr& value) { matches_[var.id()] = {value, scope()}; }
  // Null unless `expr` is such a size.
  ir::Expr matched(const ir::Expr& expr) const;

  std::vector<std::shared_ptr<OpenBlock>> blocks;
  std::shared_ptr<NativeLaunch> native;
  ir::Expr dynamic_shared_bytes;  // As the kernel's LaunchConfig gives them, or null.
  Value reducer;                  // Of the last "reduce_scope".
  // Evaluates a size that is written as text, and declares the names in it.
  std::function<Value(const std::string&)> quoted;
  std::map<uint64_t, ir::ForKind> thread_axes;             // Of each T.env_thread.
  std::vector<std::pair<ir::Expr, ir::Expr>> loop_starts;  // By the loop's variable.
  std::set<uint64_t> call_results;  // The storages in which inlined calls leave their values.
  std::vector<const eval::Function*> callers;
  eval::Frame* frame = nullptr;  // Of the innermost function or macro.

  // By storage.
  std::set<uint64_t> fragments;     // In a wmma scope, where only the intrinsics know the elements.
  std::set<uint64_t> accumulators;  // In the scope "m16n8k8.matrixC".
  std::map<uint64_t, std::vector<ir::Shape>> stride_alignments;

 private:
  Session& session_;
  Moment kernel_scope_ = 0;
  std::vector<BoundAxis> axes_;  // Of the latest kernel. A null index marks an axis that it lacks.
  Values introduced_;
  std::map<uint64_t, std::pair<ir::Expr, Moment>> matches_;
};

// A construct that encloses the body of a `with`, or else the rest of the scope that it stands in.
class Enclosure final : public eval::Object {
 public:
  // Gives what `as` or `=` binds.
  using Open = std::function<Value(Session&)>;
  Enclosure(Open open, Location location)
      : open_(std::move(open)), location_(std::move(location)) {}

  Value open(Session& session) const;

  std::string type_name() const override { return "TVMScript frame"; }
  MaybeValue enter(Interpreter& in) override;
  bool exit(Interpreter& in, const Value& exception) override;

 private:
  Open open_;
  Location location_;
};

Value enclosure(Session& session, Enclosure::Open open);

// Imports CUDA C, and refuses any other attribute or annotation that changes what a program means.
// The rest are hints.
void check_hint(Session& session, const std::string& key, const Value& value);
// The same for a dict of them, or None.
void check_hints(Session& session, const Value& hints);

void define_attributes(Vocabulary& words);
void define_blocks(Vocabulary& words);
void define_buffers(Generation generation, Vocabulary& words);
void define_functions(Generation generation, Bindings& bindings, Vocabulary& words);
void define_launches(Vocabulary& words);
void define_loops(Vocabulary& words);
void define_macros(Generation generation, Vocabulary& words);
void define_native_ids(Vocabulary& words);
void define_statements(Vocabulary& words);
void define_types(Vocabulary& words);
// What tvm.script.ir offers.
void define_ir_module(Vocabulary& words);
// What the Python in library/ is built on.
void define_primitives(Vocabulary& words);

}  // namespace tirc::tvmscript
