// Items whose order changes from one run of CPython to the next, as those of a set of strings do.
// A program may use them in any way to which the order makes no difference.
//
//   names = list({"q", "k"})
//   len(names), "q" in names, sorted(names), {n: 1 for n in names}["k"]      work
//   names[0], enumerate(names)                                               are errors
#pragma once

#include <functional>
#include <string>

#include "frontend/eval/rules.h"
#include "frontend/eval/value.h"

namespace tirc::eval {

[[noreturn]] void refuse_unknown_order(Interpreter& in);

// An iterator that only items_in_any_order() can advance.
Value unordered_iterator(Values items);
Value unordered_iterator(std::function<Values(Interpreter&)> compute);
bool is_unordered(const Value& iterator_or_sequence);

struct Items {
  Values values;
  bool is_unordered = false;
};
Items items_in_any_order(Interpreter& in, const Value& iterable);

// A "list" or "tuple" of the items. If they are unordered, it has no positions until it is sorted.
Value make_sequence(const std::string& type, Items items);

// Runs a loop's body over `items` backwards, undoes that, and runs it forwards. What the two leave
// different becomes an error to read.
Flow loop_in_any_order(Frame& frame, const ast::Stmt& loop, const Values& items);

}  // namespace tirc::eval
