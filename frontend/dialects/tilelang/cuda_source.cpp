// CUDA C: the text that a function imports, and the calls into it.
#include <algorithm>

#include <ranges>
#include <span>
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/foreign_calls.h"
#include "frontend/dialects/tilelang/fragment_shares.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/syntax/parser.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;
using Words = std::initializer_list<std::string_view>;

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

// A directive that makes Clang name the lines of the Python file in which the text stands. Escapes
// and formatting change some lines, so the place that has the most of them is taken.
std::string line_directive(Session& session, std::string_view text) {
  const std::vector<std::string_view> wanted = lines_of(text);
  std::string directive = "#line 1 \"<CUDA source>\"\n";
  size_t best = text.size() / 2;
  for (const std::string& path : session.files_read()) {
    if (path.find_first_of("\"\\\n") != std::string::npos) continue;
    const auto file = syntax::read_source(path);
    const std::vector<std::string_view> lines = lines_of(file->text);
    for (size_t start = 0; start + wanted.size() <= lines.size(); ++start) {
      size_t found = 0;
      for (size_t index = 0; index < wanted.size(); ++index)
        if (lines[start + index].find(wanted[index]) != std::string_view::npos)
          found += wanted[index].size();
      if (found <= best) continue;
      best = found;
      directive = fmt::format("#line {} \"{}\"\n", start + 1, path);
    }
  }
  return directive;
}

// These headers of TileLang's give the types and macros that are defined anyway.
std::string without_common_headers(std::string text) {
  for (const char* header : {"common.h", "cuda_fp8.h", "cuda_bf16_wrapper.h"})
    for (const char* quotes : {"<>", "\"\""}) {
      const std::string line =
          fmt::format("#include {}tl_templates/cuda/{}{}", quotes[0], header, quotes[1]);
      if (const size_t at = text.find(line); at != std::string::npos) text.erase(at, line.size());
    }
  return text;
}

bool mentions(std::string_view text, Words words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return text.find(word) != std::string_view::npos;
  });
}

// Optimisations renumber blocks and add threads, which foreign code must not be able to see.
ir::Stmt keep_launch_if_seen(const ir::Stmt& stmt, const std::string& source) {
  if (!stmt.as<ir::Kernel>()) return stmt;
  std::string names;
  ir::visit_exprs(stmt, [&](const Expr& expr) {
    if (const ir::Call* call = ir::as_call(expr, Op::CallExtern))
      names += call->args[0].as<ir::StringImm>()->value;
  });
  if (names.empty()) return stmt;
  ir::Kernel kernel = *stmt.as<ir::Kernel>();
  const bool sees_threads = mentions(source, {"threadIdx", "blockDim", "%tid", "%ntid"});
  if (sees_threads && ir::element_count(kernel.threads) != kernel.threads[0])
    throw CompileError(stmt.location(),
                       "the CUDA source reads threadIdx or blockDim, so `threads` must be one "
                       "number; or pass T.get_thread_binding() as an argument");
  kernel.options.fixed_launch =
      sees_threads ||
      mentions(source + names, {"blockIdx", "gridDim", "ctaid", "syncthreads", "bar.", "barrier",
                                "cooperative_groups", ".cuh", "#include \""});
  return stmt.with(kernel);
}

void finish_calls(ir::Function& function) {
  drop_unused_results(function);
  keep_launches_seen(function);
}

Expr to_argument(Session& session, const Value& value) {
  if (const std::string* text = value.as_str()) return {ir::kPointer, ir::StringImm{*text}};
  if (Expr address = as_bare_address(session, value)) return address;
  if (Expr map = as_tensor_map(session, value)) return map;
  if (value.as<Buffer>() || value.as<BufferSlice>()) return point_at(session, value)->address();
  const auto pointer = as_pointer(session, value);
  if (!pointer)
    return lanes_of(session, value).empty() ? to_expr(session, value, "an argument")
                                            : to_vector_or_scalar(session, value);
  return pointer->may_write ? pointer->address()
                            : ir::call(ir::kPointer, Op::ReadPointer, {pointer->address()});
}

// For each parameter of the first `name(...)` in the source with this many, whether it is a
// reference that can be written. A mistake here is a message from Clang, and never another result.
std::vector<bool> written_references(std::string_view source, std::string_view name, size_t count) {
  name = name.substr(0, name.find('<'));
  if (const size_t scope = name.rfind(':'); scope != std::string_view::npos)
    name.remove_prefix(scope + 1);
  const std::string head = fmt::format(" {}(", name);
  for (size_t at = source.find(head); at != std::string_view::npos;
       at = source.find(head, at + 1)) {
    std::string_view rest = source.substr(at + head.size());
    rest = rest.substr(0, rest.find(')'));
    std::vector<bool> written;
    for (const auto part : std::views::split(rest, ',')) {
      const std::string_view parameter(part.begin(), part.end());
      written.push_back(mentions(parameter, {"&"}) && !mentions(parameter, {"const", "&&", "*"}));
    }
    if (written.size() == count) return written;
  }
  return std::vector<bool>(count);
}

// An element that the function takes by reference is passed as a pointer, which a lambda follows.
// Gives what to call.
std::string pass_references(Session& session, Values& given) {
  std::string name = session.to_str(given[1], "the function's name");
  const std::span<Value> arguments = std::span(given).subspan(2);
  const std::vector<bool> written =
      written_references(session.builder().function.options.cuda_source, name, arguments.size());
  std::vector<std::string> parameters, operands;
  bool has_references = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const auto* scalar = arguments[index].as<Scalar>();
    const bool is_reference = written[index] && scalar && scalar->place();
    if (is_reference) arguments[index] = point_at(session, arguments[index]);
    has_references |= is_reference;
    parameters.push_back(fmt::format("const auto& tirc_a{}", index));
    operands.push_back(fmt::format("{}tirc_a{}", is_reference ? "*" : "", index));
  }
  if (!has_references) return name;
  return fmt::format("[]({}) {{ return {}({}); }}", join(parameters), name, join(operands));
}

Value call_extern(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.call_extern");
  Values given = args.rest();
  if (!args["dtype"].is_none()) given.insert(given.begin(), args["dtype"]);
  if (given.size() < 2)
    session.refuse("T.call_extern takes the result's type, the function's name, then arguments");
  std::map<uint64_t, FragmentShare> shares;
  for (Value& argument : given)
    if (const auto* buffer = argument.as<Buffer>();
        buffer && buffer->view.space() == ir::Space::Fragment)
      argument =
          shares.try_emplace(buffer->view.storage->id, session, buffer->view).first->second.array();
  const std::string callee = pass_references(session, given);
  ir::Exprs operands = {{ir::kPointer, ir::StringImm{callee}}};
  for (size_t index = 2; index < given.size(); ++index)
    operands.push_back(to_argument(session, given[index]));
  const auto is_map = [](const Expr& operand) { return operand.type() == ir::kTensorMap; };
  if (std::ranges::any_of(operands, is_map))
    for (const Expr& operand : operands)
      ir::visit(operand, [&](const Expr& part) {
        const auto* tile = part.as<ir::Address>();
        if (tile && tile->view.space() == ir::Space::Shared) align_for_tma(session, tile->view);
      });
  builder.finish_once(finish_calls);
  const std::string* name = given[0].as_str();
  const bool is_void = name && (name->empty() || *name == "void");
  const ir::Type type = is_void ? ir::kInt32 : to_type(session, given[0]);
  const ir::Var result = builder.let("returned", ir::call(type, Op::CallExtern, operands));
  for (const auto& entry : shares) entry.second.write_back();
  return is_void ? Value() : wrap(session, result);
}

}  // namespace

void drop_unused_results(ir::Function& function) {
  const std::unordered_set<uint64_t> used = used_variables(function.body);
  function.body = ir::rewrite(function.body, [&](const ir::Stmt& stmt) {
    const auto* let = stmt.as<ir::Let>();
    const ir::Call* call = let ? ir::as_call(let->value, Op::CallExtern) : nullptr;
    if (!call || used.contains(let->var.id())) return stmt;
    return stmt.with(ir::Evaluate{Expr(ir::kVoid, *call)});
  });
}

void keep_launches_seen(ir::Function& function) {
  function.body = ir::rewrite(function.body, [&](const ir::Stmt& stmt) {
    return keep_launch_if_seen(stmt, function.options.cuda_source);
  });
}

void import_source(Session& session, const Value& text) {
  if (text.is_none()) return;
  std::string& source = session.builder("CUDA source").function.options.cuda_source;
  const std::string& given = session.to_str(text, "CUDA source");
  const std::string added = without_common_headers(given);
  if (source.find("\"\n" + added + "\n") == std::string::npos)
    source += line_directive(session, given) + added + "\n";
}

void define_cuda_source(Vocabulary& words) {
  words.def("T.import_source(source=None)", [](Session& session, const Bound& args) {
    import_source(session, args[0]);
    return Value();
  });
  words.def("T.call_extern(*args, dtype=None, span=None)", call_extern);
  words.alias("call_pure_extern", "call_extern");
}

}  // namespace tirc::tilelang
