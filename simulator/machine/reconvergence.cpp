#include <algorithm>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {
namespace {

using Graph = std::vector<std::vector<uint32_t>>;

Graph successors_of(const std::vector<Instruction>& instructions) {
  Graph successors;
  for (const Instruction& instruction : instructions) {
    successors.push_back(instruction.targets);
    if (instruction.flow == Flow::Next || instruction.guard) {
      successors.back().push_back(successors.size());
    }
  }
  return successors;
}

// Each node's place in a reverse postorder. The successor that is listed first is placed last.
std::vector<uint32_t> reverse_postorder(const Graph& successors) {
  std::vector<uint32_t> place(successors.size());
  std::vector<uint32_t> followed(successors.size());
  std::vector<bool> seen(successors.size());
  uint32_t next_place = successors.size();
  std::vector<uint32_t> stack = {0};
  seen[0] = true;
  while (!stack.empty()) {
    const uint32_t node = stack.back();
    if (followed[node] == successors[node].size()) {
      place[node] = next_place--;
      stack.pop_back();
    } else if (const uint32_t successor = successors[node][followed[node]++]; !seen[successor]) {
      seen[successor] = true;
      stack.push_back(successor);
    }
  }
  return place;
}

// How many natural loops hold each node.
std::vector<int> loop_depths(const Graph& successors) {
  const std::vector<uint32_t> place = reverse_postorder(successors);
  Graph predecessors(successors.size());
  for (uint32_t node = 0; node < successors.size(); ++node) {
    for (const uint32_t successor : successors[node]) predecessors[successor].push_back(node);
  }
  std::vector<int> depth(successors.size());
  std::vector<uint32_t> last_header(successors.size(), ~0U);
  for (uint32_t header = 0; header < successors.size(); ++header) {
    std::vector<uint32_t> work = predecessors[header];
    while (!work.empty()) {
      const uint32_t node = work.back();
      work.pop_back();
      if (place[node] < place[header] || last_header[node] == header) continue;
      last_header[node] = header;
      ++depth[node];
      work.insert(work.end(), predecessors[node].begin(), predecessors[node].end());
    }
  }
  return depth;
}

}  // namespace

void rank_for_reconvergence(std::vector<Instruction>& instructions) {
  Graph successors = successors_of(instructions);
  const std::vector<int> depth = loop_depths(successors);
  for (std::vector<uint32_t>& choices : successors) {
    if (choices.size() == 2 && depth[choices[1]] < depth[choices[0]]) {
      std::swap(choices[0], choices[1]);
    }
  }
  const std::vector<uint32_t> place = reverse_postorder(successors);
  for (size_t i = 0; i < instructions.size(); ++i) instructions[i].rank = place[i];
}

}  // namespace tirc::simulator
