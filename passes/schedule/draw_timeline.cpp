#include "passes/schedule/draw_timeline.h"

#include <algorithm>
#include <cmath>

namespace tirc::passes {
namespace {

using enum Action::Kind;

constexpr int kColumns = 56;

class Row {
 public:
  Row(std::string title, double cycles) : title_(std::move(title)), scale_(kColumns / cycles) {}

  // As "[label---]", or as much of that as has room.
  void add_bar(const Period& period, const std::string& label) {
    const size_t first = column(period.start), width = column(period.end) - first;
    const size_t inside = std::max<size_t>(width, 2) - 2;
    const std::string bar =
        width < 2 ? std::string(width, '|')
                  : fmt::format("[{:-<{}}]", label.size() <= inside ? label : "", inside);
    cells_.replace(first, width, bar);
  }

  std::string text() const { return fmt::format("  {:<14.14} {}", title_, cells_); }

 private:
  size_t column(double cycles) const {
    return std::min<size_t>(std::lround(cycles * scale_), kColumns);
  }

  std::string title_;
  double scale_;
  std::string cells_ = std::string(kColumns, '.');
};

// Statements that follow each other without a wait make one bar, named by their lines.
Row draw_threads(const StepGraph& graph, std::span<const Action> actions,
                 std::span<const Period> periods) {
  Row row("threads", periods.back().end);
  Period run;
  int first_line = 0;
  for (size_t at = 0; at < actions.size(); ++at) {
    if (actions[at].kind != Run || periods[at].end == periods[at].start) continue;
    const Step& step = graph.steps[actions[at].index];
    if (step.kind == Step::Kind::Wgmma || step.is_move) continue;
    const int line = step.stmt.location().line;
    if (first_line == 0 || periods[at].start > run.end) run = periods[at], first_line = line;
    run.end = periods[at].end;
    row.add_bar(run, line == first_line ? fmt::format("{}", line)
                                        : fmt::format("{} to {}", first_line, line));
  }
  return row;
}

Row draw_ring(const StepGraph& graph, int ring, std::span<const Action> actions,
              std::span<const Period> periods) {
  const double length = periods.back().end;
  Period held = {0, length};
  for (size_t at = 0; at < actions.size(); ++at) {
    if (actions[at].index != ring) continue;
    if (actions[at].kind == Acquire) held.start = periods[at].start;
    if (actions[at].kind == Release) held.end = periods[at].end;
  }
  Row row("stage of " + graph.rings[ring].feed->tiles.front()->name, length);
  if (held.start < held.end) {
    row.add_bar(held, "held");
  } else {
    row.add_bar({0, held.end}, "held");
    row.add_bar({held.start, length}, "held");
  }
  return row;
}

}  // namespace

std::vector<std::string> draw_timeline(const StepGraph& graph, const Plan& plan) {
  if (plan.carries_gemms || !graph.has(Step::Kind::Work)) return {};
  const std::vector<Action> actions = actions_of(graph, plan);
  const std::vector<Period> periods = time_actions(graph, actions);
  const double length = periods.back().end;
  Row tensor_cores("tensor cores", length);
  for (size_t at = 0; at < actions.size(); ++at)
    if (actions[at].kind == Run)
      if (const auto* gemm = graph.steps[actions[at].index].stmt.as<Gemm>())
        tensor_cores.add_bar(periods[at], gemm->c.view.name());
  std::vector<std::string> lines = {
      fmt::format("  one warpgroup's trip, were it alone, in {:.0f} cycles:", length),
      tensor_cores.text(), draw_threads(graph, actions, periods).text()};
  for (int ring = 0; ring < std::ssize(graph.rings); ++ring)
    lines.push_back(draw_ring(graph, ring, actions, periods).text());
  return lines;
}

}  // namespace tirc::passes
