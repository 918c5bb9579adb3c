// From the JSON of a recorded kernel to values of the evaluator, and back for plain data.
//
//   {"call": {"import": "tilelang.language.prim_func"},
//    "arguments": [{"def": "app.py:add.main", "closure": {"n": 1024}, "globals": {...}}]}
//
// gives what `T.prim_func(main)` gave in the running program, where `n` was 1024.
#pragma once

#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"
#include "frontend/recording/recording.h"

namespace tirc::recording {

using eval::Value;

class Decoder {
 public:
  Decoder(eval::Interpreter& in, Recording& recording, const Json& kernel);

  Value kernel();
  // What the running program answered when it was asked `question`. Fails if it never was, with a
  // note from which the Python package takes the question.
  Value ask(const Json& question);

 private:
  // The nodes of one value that have a number, by that number.
  using Numbered = std::map<int64_t, const Json*>;

  Value decode_graph(const Json& root);
  Value decode(const Json& node, const Numbered& graph);
  eval::Values decode_all(const Json& nodes, const Numbered& graph);
  eval::NamedValues decode_named(const Json& node, const char* member, const Numbered& graph);
  Value create(const Json& node, const Numbered& graph);
  Value create_function(const Json& node, const Numbered& graph);
  Value create_module(const Json& node, const Numbered& graph);
  void fill(const Value& value, const Json& node, const Numbered& graph);

  eval::Interpreter& in_;
  Recording& recording_;
  const Json& kernel_;
  std::map<const Json*, Numbered> graphs_;
  std::map<const Json*, Value> values_;
  std::map<const Json*, std::shared_ptr<eval::Scope>> closures_;
  std::map<std::string, Value> live_;  // By label.
  std::vector<bool> is_answer_used_;
};

// False, if `value` is more than plain data: numbers, strings, dtypes, objects of the running
// program, and containers of those.
bool encode(eval::Interpreter& in, const Value& value, Json& encoded);

}  // namespace tirc::recording
