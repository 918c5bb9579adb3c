// The text of one function, cut from its file, and its syntax tree at the place where it stood.
#pragma once

#include <optional>
#include <string>

#include "frontend/syntax/ast.h"

namespace tirc::recording {

struct Excerpt {
  std::string text;  // Whole lines from the first decorator on; or just a lambda.
  int line = 1;
  int column = 0;  // Of a lambda, from 1.
};

// `name` is dotted, as in "Gemm.build.main". Later functions of one name are "main#2" and so on.
std::optional<Excerpt> find_function(const std::shared_ptr<const SourceFile>& file,
                                     const std::string& name);

struct ParsedExcerpt {
  ast::Module tree;
  const ast::Stmt* function = nullptr;  // A `def`, or a statement that is only a lambda.
};

ParsedExcerpt parse_excerpt(const Excerpt& excerpt, const std::string& path);

}  // namespace tirc::recording
