#include "passes/schedule/overlap_gemms.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/occupancy.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/schedule/draw_timeline.h"
#include "passes/schedule/expand_plan.h"

namespace tirc::passes {
namespace {

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// As in "gemm s, late gemm o, wait s, compute, wait o, compute".
std::string describe_trip(const StepGraph& graph, const Plan& plan) {
  std::vector<std::string> words;
  for (const auto [kind, index] : actions_of(graph, plan)) {
    if (kind != Action::Kind::Run && (kind != Action::Kind::Finish || plan.carries_gemms)) continue;
    const Step& step = graph.steps[index];
    if (step.kind == Step::Kind::Definition || step.is_move) continue;
    const char* late = plan.late[index] ? "late " : "";
    const auto accumulator = [&] { return step.stmt.as<Gemm>()->c.view.name(); };
    const std::string word = step.kind != Step::Kind::Wgmma ? fmt::format("{}compute", late)
                             : kind == Action::Kind::Run
                                 ? fmt::format("{}gemm {}", late, accumulator())
                                 : fmt::format("wait {}", accumulator());
    if (words.empty() || words.back() != word) words.push_back(word);
  }
  if (plan.carries_gemms) words.emplace_back("wait for the trip before");
  return fmt::format("{}{}", fmt::join(words, ", "), plan.ping_pong ? "; ping-pong" : "");
}

// A short loop of GEMMs, such as one over pieces of their depth, becomes steps of the body around
// it.
Stmt unroll_short_loops(const Stmt& body) {
  constexpr int64_t kMostTrips = 8;
  const auto only_multiplies = [](const Stmt& stmt) {
    return stmt.as<Gemm>() || stmt.as<Let>() || as_call(stmt, Op::WgmmaWait);
  };
  return rewrite(body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    const int64_t trips = loop ? as_int(loop->extent).value_or(0) : 0;
    if (trips < 1 || trips > kMostTrips || !calls(stmt, Op::TileWgmma) ||
        !std::ranges::all_of(statements(loop->body), only_multiplies))
      return stmt;
    Stmts unrolled;
    for (int64_t trip = 0; trip < trips; ++trip)
      unrolled.push_back(refresh_definitions(
          substitute(loop->body, {{loop->var.id(), constant(loop->var.type(), trip)}})));
    return seq(unrolled);
  });
}

class Scheduler {
 public:
  Scheduler(const Stmt& kernel, std::span<const Feed> feeds,
            const std::optional<Resources>& resources, const Function& function,
            const IdSet& consumer_prefetches)
      : facts_{function, {}, feeds, consumer_prefetches},
        searches_(resources.has_value()),
        resources_(resources.value_or(Resources())),
        consumers_{kernel.as<Kernel>()->thread_vars[0], resources_.warpgroups} {
    visit(kernel, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>())
        facts_.allocations.emplace(allocate->storage->id, *allocate);
    });
  }

  Schedule run(const Stmt& body, const Location& location) {
    const Stmt scheduled = schedule_body(unroll_short_loops(body), {}, false);
    result_.body = seq({ping_pongs_ ? consumers_.start_ping_pong(location) : Stmt(), scheduled});
    return std::move(result_);
  }

 private:
  bool needs_schedule(const Stmt& stmt) const {
    return calls(stmt, Op::TileWgmma) || contains(stmt, [&](const Stmt& each) {
             return awaited_feed(each, facts_.feeds) != nullptr;
           });
  }

  // With the bodies inside `stmts` scheduled.
  StepGraph make_graph(Stmts stmts, const IdSet& live_after) {
    std::vector<IdSet> live(stmts.size(), live_after);
    for (size_t at = stmts.size(); at-- > 1;)
      live[at - 1] = register_use(stmts[at]).live_before(live[at]);
    for (size_t at = 0; at < stmts.size(); ++at)
      if (!stmts[at].as<Gemm>() && !stmts[at].as<Evaluate>() && needs_schedule(stmts[at]))
        stmts[at] = schedule_inside(stmts[at], live[at]);
    return {statements(seq(stmts)), live_after, facts_};
  }

  Stmt schedule_inside(const Stmt& stmt, IdSet live_after) {
    const bool is_loop = is_sequential_loop(stmt);
    if (const auto frame = is_loop ? LoopFrame::of(stmt, facts_) : std::nullopt)
      return schedule_loop(*frame, std::move(live_after));
    if (is_loop) live_after.merge(register_use(stmt).reads);
    thread_sets_ += stmt.as<ThreadSet>() != nullptr;
    Stmt result = map_bodies(
        stmt, [&](const Stmt& body) { return schedule_body(body, live_after, is_loop); });
    thread_sets_ -= stmt.as<ThreadSet>() != nullptr;
    return result;
  }

  Stmt schedule_body(const Stmt& body, const IdSet& live_after, bool is_loop) {
    if (!needs_schedule(body)) return body;
    const StepGraph graph = make_graph(statements(body), live_after);
    return expand_body(graph, choose(graph, {.is_loop = is_loop}).plan, consumers_);
  }

  Stmt schedule_loop(const LoopFrame& frame, IdSet live_after) {
    live_after.merge(register_use(seq({seq(frame.tail), frame.loop})).reads);
    const StepGraph graph = make_graph(frame.core, live_after);
    const bool is_planned = searches_ && graph.has(Step::Kind::Wgmma);
    const std::optional<Diagnostic> obstacle = frame.find_obstacle(graph, facts_);
    Freedom freedom =
        is_planned && !obstacle ? frame.freedom(graph, facts_.function) : Freedom{.is_loop = true};
    freedom.may_ping_pong = !graph.rings.empty() && thread_sets_ == 0;
    // With no stage fetched ahead, a late step would only hold back the next iteration's loads.
    if (graph.rings.empty()) freedom.may_be_late.clear();
    const Choice choice = choose(graph, freedom);
    ping_pongs_ |= choice.plan.ping_pong;
    if (is_planned) explain(frame.loop.location(), graph, choice, obstacle);
    return expand_loop(frame, graph, choice.plan, consumers_);
  }

  Choice choose(const StepGraph& graph, const Freedom& freedom) {
    const bool has_gemms = graph.has(Step::Kind::Wgmma);
    Choice choice = searches_ && has_gemms ? choose_plan(graph, freedom, resources_)
                                           : keep_source_order(graph, freedom.is_loop, resources_);
    result_.registers = std::max(result_.registers, choice.prediction.registers);
    return choice;
  }

  void explain(const Location& loop, const StepGraph& graph, const Choice& choice,
               const std::optional<Diagnostic>& obstacle) {
    const LoopPrediction& prediction = choice.prediction;
    result_.lines.push_back(
        fmt::format("loop at line {}: {}", loop.line, describe_trip(graph, choice.plan)));
    result_.lines.push_back(fmt::format(
        "loop at line {}: about {:.0f} cycles a trip with the {} busy in {:.0f}%, and {}",
        loop.line, prediction.cycles, unit_name(prediction.busiest),
        100 * prediction.busy_cycles / prediction.cycles,
        counted(prediction.registers, "register")));
    std::ranges::move(draw_timeline(graph, choice.plan), std::back_inserter(result_.lines));
    // Around another loop of GEMMs, there is little to gain.
    const bool is_innermost = std::ranges::none_of(graph.steps, [](const Step& step) {
      return contains(step.stmt, [](const Stmt& each) {
        return is_sequential_loop(each) && contains_a<Gemm>(each);
      });
    });
    if (obstacle && is_innermost && !graph.rings.empty())
      result_.remarks.push_back(
          {Severity::Remark, obstacle->location,
           "the loop's GEMMs do not overlap its next iteration: " + obstacle->message});
    if (choice.wanted_registers > 0)
      result_.remarks.push_back(
          {Severity::Remark, loop,
           fmt::format("the loop's GEMMs would overlap more with about {} registers a thread, but "
                       "it can use {}",
                       choice.wanted_registers,
                       std::min(resources_.registers, kMostPlannedRegisters))});
  }

  KernelFacts facts_;
  const bool searches_;
  const Resources resources_;
  const Consumers consumers_;
  Schedule result_;
  int thread_sets_ = 0;  // Around the current statement.
  bool ping_pongs_ = false;
};

}  // namespace

Schedule schedule_gemms(const Stmt& body, const Stmt& kernel, std::span<const Feed> feeds,
                        const std::optional<Resources>& resources, const Function& function,
                        const IdSet& consumer_prefetches) {
  return Scheduler(kernel, feeds, resources, function, consumer_prefetches)
      .run(body, kernel.location());
}

int register_limit(int threads, int blocks, const Target& target) {
  constexpr int kUnit = 8, kFewest = 24;
  int registers = static_cast<int>(target.limits.max_registers_per_thread);
  while (registers > kFewest && find_occupancy(target, threads, registers, 0).blocks < blocks)
    registers = (registers - 1) / kUnit * kUnit;
  return registers;
}

// For the kernels that got no producer. Overlap may not cost them a resident block.
void overlap_gemms(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    if (is_scheduled_by_hand(stmt) || !calls(stmt, Op::TileWgmma)) return stmt;
    Kernel kernel = *stmt.as<Kernel>();
    const int threads = static_cast<int>(kernel.threads[0]);
    const int least =
        schedule_gemms(kernel.body, stmt, {}, std::nullopt, site.function()).registers;
    const int blocks =
        std::max<int>({1, kernel.options.min_blocks_per_sm,
                       static_cast<int>(find_occupancy(context.target, threads, least,
                                                       plan_shared(stmt, true).static_bytes)
                                            .blocks)});
    // Nothing tells ptxas of those blocks, and it takes all the registers that it can use.
    const Resources resources{std::max(threads / kWarpgroupSize, 1), blocks,
                              blocks > 1 ? least : register_limit(threads, 1, context.target)};
    const Schedule schedule = schedule_gemms(kernel.body, stmt, {}, resources, site.function());
    kernel.body = schedule.body;
    std::ranges::copy(schedule.lines, std::back_inserter(kernel.options.plan));
    // A GEMM in flight keeps its operands' bytes for longer.
    Stmt scheduled = stmt.with(kernel);
    if (!fits_shared_memory(scheduled, context)) return stmt;
    for (const Diagnostic& remark : schedule.remarks)
      remark_on(stmt, remark.location, remark.message, context.diagnostics);
    return scheduled;
  });
}

}  // namespace tirc::passes
