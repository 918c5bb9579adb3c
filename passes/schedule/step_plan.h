// A plan for the steps of a body, and what one trip through it then does.
//
// A plan gives only an order and the steps that run a trip late. The rest follows: a GEMM is
// awaited just before the first step that needs it, and a ring's stage is held from its first use
// to the end of its last. For attention, with the second GEMM late:
//
//   source                 order                      a trip
//   s = gemm(q, k)         s = gemm(q, k)             acquire k, issue s
//   s = softmax(s)         o += gemm(p, v)  # Late.   acquire v, issue o
//   p = half(s)            s = softmax(s)             finish s, release k, softmax
//   o += gemm(p, v)        p = half(s)                finish o, release v, convert
#pragma once

#include "passes/schedule/step_graph.h"

namespace tirc::passes {

struct Plan {
  std::vector<int> order;
  // For each step: whether a trip runs it for the iteration before that of the others.
  std::vector<bool> late;
  // The GEMMs only accumulate, and are awaited only once those of the next trip are issued.
  bool carries_gemms = false;
  // The warpgroups issue one after another, so that one multiplies while the others compute.
  bool ping_pong = false;
  // Each GEMM is awaited as soon as it is issued, which frees its operands' registers.
  bool waits_at_once = false;

  static Plan in_source_order(const StepGraph& graph);
  bool is_skewed() const;
};

struct Action {
  enum class Kind {
    Run,      // A step. A GEMM is only issued.
    Finish,   // A GEMM, the oldest in flight.
    Acquire,  // A ring's stage.
    Release,
  };

  Kind kind;
  int index;  // Of the step or the ring.
};

// The first trip of a skewed loop has no late steps, and an extra one at the end has only those.
enum class Trip { First, Steady, Last };

// Nothing is in flight once they are done.
std::vector<Action> actions_of(const StepGraph& graph, const Plan& plan, Trip trip = Trip::Steady);

// Whether the ring's stage is acquired, and released, in the trip of the late steps.
struct RingTiming {
  bool acquired_late;
  bool released_late;

  bool spans_trips() const { return acquired_late != released_late; }
};
RingTiming timing_of(const RingUse& ring, const Plan& plan);

// Whether the consumers would wait for a stage that the producer reaches only after one that they
// have yet to release.
bool starves(const StepGraph& graph, const Plan& plan, std::span<const Action> actions);

}  // namespace tirc::passes
