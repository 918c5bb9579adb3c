// The parts of tilelang.language, each of which adds its names to the vocabulary.
#pragma once

#include "frontend/dialects/trace/bindings.h"
#include "frontend/dialects/trace/session.h"

namespace tirc::tilelang {

using namespace trace;

void define_annotations(Vocabulary& words);
void define_atomics(Vocabulary& words);
void define_buffers(Session& session, Vocabulary& words);
void define_debugging(Vocabulary& words);
void define_kernel(Vocabulary& words);
void define_loops(Vocabulary& words);
void define_scheduling(Vocabulary& words);
void define_threads(Vocabulary& words);
void define_tile_operations(Vocabulary& words);

// What the Python part of the language is built on.
void define_reducer_primitives(Vocabulary& words);
void define_tile_primitives(Vocabulary& words);

void define_layout_types(Vocabulary& words);
// What tilelang.layout offers.
void define_layouts(Vocabulary& words);

}  // namespace tirc::tilelang
