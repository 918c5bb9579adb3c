#include "frontend/tir/reader.h"

#include "frontend/syntax/parser.h"
#include "frontend/tir/value_reader.h"

namespace tirc::tir {
namespace {

using ir::text::kCallee;

// Reads one function.
class FunctionReader : private ValueReader {
 public:
  template <class Node>
  Node function(const ast::FunctionDef& syntax, const Location& location) {
    Node node{syntax.name, parameters(syntax.parameters)};
    node = arguments<Node>(*syntax.decorators[0]).finish(node);
    node.body = body(syntax.body);
    node.location = location;
    return node;
  }

 private:
  template <class Node>
  Arguments arguments(const ast::Expr& syntax) {
    return {*this, syntax, kCallee<Node>};
  }

  template <class Node>
  Node fields(const ast::Expr& syntax) {
    return arguments<Node>(syntax).finish(Node{});
  }

  // Reads the call as whichever of `Nodes` it names; null if none.
  template <class... Nodes>
  ir::Stmt any_of(const ast::Expr& call, const Location& location, const ast::Body* block) {
    ir::Stmt stmt;
    const auto attempt = [&]<class Node>(Node node) {
      if (callee_of(call) != kCallee<Node>) return;
      node = fields<Node>(call);
      if constexpr (requires { node.body; }) node.body = body(*block);
      stmt = {std::move(node), location};
    };
    (attempt(Nodes{}), ...);
    return stmt;
  }

  ir::Storage storage(const std::string& name, const Location& location, Arguments& given) {
    ir::StorageFields fields{.name = name, .location = location};
    ir::text::describe(fields, given);
    return define(std::move(fields));
  }

  ir::Parameter parameter(const ast::Parameter& syntax, bool is_tensor) {
    Arguments given(*this, *syntax.annotation,
                    is_tensor ? ir::text::kTensorParameter : ir::text::kScalarParameter);
    ir::Parameter result{syntax.name};
    if (is_tensor)
      result.tensor = storage(syntax.name, syntax.location, given);
    else
      result.scalar = define(syntax.name, get<ir::Type>(given.next()), syntax.location);
    return given.finish(result);
  }

  std::vector<ir::Parameter> parameters(const std::vector<ast::Parameter>& syntax) {
    for (const ast::Parameter& each : syntax)
      if (!each.annotation || each.default_value || each.kind != ast::ParameterKind::Ordinary)
        throw CompileError(each.location, "expected 'name: tensor(...)' or 'name: scalar(...)'");
    std::vector<ir::Parameter> all(syntax.size());
    // Scalars first: shapes use them.
    for (const bool tensors : {false, true})
      for (size_t index = 0; index < syntax.size(); ++index)
        if ((callee_of(*syntax[index].annotation) == ir::text::kTensorParameter) == tensors)
          all[index] = parameter(syntax[index], tensors);
    return all;
  }

  ir::Stmt body(const ast::Body& syntax) {
    ir::Stmts stmts;
    for (const ast::StmtPtr& stmt : syntax) {
      if (stmt->as<ast::Pass>()) continue;
      stmts.push_back(std::visit([&](const auto& node) { return statement(node, stmt->location); },
                                 stmt->node));
      if (!stmts.back()) throw CompileError(stmt->location, "this is not a statement of the IR");
    }
    return ir::seq(stmts);
  }

  // Each gives null for Python that stands for no statement.

  static ir::Stmt statement(const auto& /*syntax*/, const Location& /*location*/) { return {}; }

  ir::Stmt statement(const ast::ExprStmt& syntax, const Location& location) {
    if (ir::Stmt stmt = any_of<ir::Copy, ir::Gemm, ir::Reduce, ir::Scan, ir::Launch>(
            *syntax.value, location, nullptr))
      return stmt;
    return {ir::Evaluate{get<ir::Expr>(*syntax.value)}, location};
  }

  ir::Stmt statement(const ast::With& syntax, const Location& location) {
    if (syntax.items.size() != 1 || syntax.items[0].target || syntax.is_async) return {};
    return any_of<ir::Kernel, ir::ThreadSet, ir::Block, ir::AllReduce>(*syntax.items[0].context,
                                                                       location, &syntax.body);
  }

  ir::Stmt statement(const ast::AnnAssign& syntax, const Location& location) {
    if (!syntax.value) return {};
    const auto value = get<ir::Expr>(*syntax.value);
    return {ir::Let{define(*syntax.target, get<ir::Type>(*syntax.annotation)), value}, location};
  }

  ir::Stmt statement(const ast::Assign& syntax, const Location& location) {
    if (syntax.targets.size() != 1) return {};
    const ast::Expr &target = *syntax.targets[0], &value = *syntax.value;
    if (!target.as<ast::Name>()) {
      auto store = element<ir::Store>(target);
      read(value, store.value);
      return {std::move(store), location};
    }
    if (callee_of(value) == kCallee<ir::MakeTensorMap>) {
      auto map = fields<ir::MakeTensorMap>(value);
      map.var = define(target, ir::kTensorMap);
      return {std::move(map), location};
    }
    if (callee_of(value) != kCallee<ir::Allocate>)
      throw CompileError(target.location, "a variable needs a type: 'name: type = value'");
    Arguments given = arguments<ir::Allocate>(value);
    return {given.finish(ir::Allocate{storage(target.as<ast::Name>()->id, location, given)}),
            location};
  }

  ir::Stmt statement(const ast::Assert& syntax, const Location& location) {
    return {ir::Assert{get<ir::Expr>(*syntax.condition),
                       syntax.message ? get<std::string>(*syntax.message) : ""},
            location};
  }

  ir::Stmt statement(const ast::If& syntax, const Location& location) {
    return {ir::If{get<ir::Expr>(*syntax.condition), body(syntax.body),
                   syntax.else_body.empty() ? ir::Stmt() : body(syntax.else_body)},
            location};
  }

  ir::Stmt statement(const ast::While& syntax, const Location& location) {
    if (!syntax.else_body.empty()) return {};
    return {ir::While{get<ir::Expr>(*syntax.condition), body(syntax.body)}, location};
  }

  ir::Stmt statement(const ast::For& syntax, const Location& location) {
    if (!syntax.else_body.empty() || syntax.is_async) return {};
    if (callee_of(*syntax.iterable) == kCallee<ir::Parallel>) {
      auto loop = fields<ir::Parallel>(*syntax.iterable);
      for (const ast::Expr* name : items_of(*syntax.target))
        loop.vars.push_back(get<ir::Var>(*name));
      loop.body = body(syntax.body);
      return {std::move(loop), location};
    }
    auto loop = fields<ir::For>(*syntax.iterable);
    loop.var = define(*syntax.target, loop.extent.type());
    loop.body = body(syntax.body);
    return {std::move(loop), location};
  }
};

}  // namespace

ir::Module read_module(const std::shared_ptr<const SourceFile>& file) {
  const ast::Module syntax = syntax::parse_module(file);
  if (syntax.body.empty()) throw CompileError({file}, "this file holds no function");
  ir::Module module;
  for (const ast::StmtPtr& stmt : syntax.body) {
    const auto* definition = stmt->as<ast::FunctionDef>();
    if (!definition || definition->decorators.size() != 1 || definition->returns ||
        definition->is_async || !definition->type_parameters.empty())
      throw CompileError(stmt->location, "expected a function marked @host() or @device(...)");
    if (stmt == syntax.body[0])
      module.host = FunctionReader().function<ir::Function>(*definition, stmt->location);
    else
      module.kernels.push_back(
          FunctionReader().function<ir::DeviceFunction>(*definition, stmt->location));
  }
  return module;
}

}  // namespace tirc::tir
