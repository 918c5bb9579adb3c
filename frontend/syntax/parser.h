// From the bytes of a Python 3.12 file to its syntax tree. Every function here throws CompileError.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "frontend/syntax/ast.h"
#include "ir/diagnostic.h"

namespace tirc::syntax {

inline constexpr size_t kMaxSourceBytes = size_t{8} << 20;
// A file of this size is worth reading and parsing only once.
inline constexpr size_t kLargeSourceBytes = size_t{64} << 10;
// Of brackets, blocks, unary operators, lambdas and the like, taken together.
inline constexpr int kMaxNesting = 200;
// Of a tree, which `a + b + ...`, `a.b().c()...` and `elif` also deepen. Code that recurses over a
// tree need not guard its own stack.
inline constexpr int kMaxTreeDepth = 2000;

// Checks the encoding, drops a byte-order mark and makes every line end in "\n".
std::shared_ptr<const SourceFile> make_source(std::string path, std::string bytes);
// `shorten` sees the bytes so far whenever more have come, before they count against the limit.
std::shared_ptr<const SourceFile> read_source(
    const std::string& path, const std::function<void(std::string&)>& shorten = {});

ast::Module parse_module(const std::shared_ptr<const SourceFile>& file);
// The same. The last large tree is kept, since each entry and architecture of a run asks for it.
std::shared_ptr<const ast::Module> shared_tree(const std::shared_ptr<const SourceFile>& file);
// The whole file is one expression, or a tuple without brackets.
ast::ExprPtr parse_expression(const std::shared_ptr<const SourceFile>& file);

}  // namespace tirc::syntax
