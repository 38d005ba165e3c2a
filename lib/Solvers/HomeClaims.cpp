//===- HomeClaims.cpp - Values written straight into homes ----------------===//

#include "HomeClaims.h"

#include <algorithm>
#include <utility>

using namespace shardfit;

static constexpr int none = TaskGraph::none;

namespace {
class Claimer {
public:
  Claimer(const TaskGraph &graph, std::span<const int> order,
          std::span<const ValueUse> uses);
  HomeClaims claimAll() &&;

private:
  bool canWrite(int value, int home) const;
  int chooseSource(int value, int home) const;
  std::vector<int> findChain(int home) const;

  const TaskGraph &graph;
  std::span<const ValueUse> uses;
  /// For each value, a home from whose input in-place updates can reach it.
  std::vector<int> origin;
  HomeClaims claims;
};
} // namespace

Claimer::Claimer(const TaskGraph &graph, std::span<const int> order,
                 std::span<const ValueUse> uses)
    : graph(graph), uses(uses),
      claims{std::vector<int>(uses.size(), none),
             std::vector<int>(graph.homes.size(), -1)} {
  for (const ValueUse &use : uses)
    origin.push_back(use.inputHome);
  for (int task : order)
    for (int value : graph.tasks[task].writes)
      for (int source : uses[value].sources)
        if (origin[value] == none)
          origin[value] = origin[source];
}

bool Claimer::canWrite(int value, int home) const {
  const ValueUse &use = uses[value];
  if (use.written < 0 || claims.homeOf[value] != none ||
      !isSameSpace(graph.values[value], graph.homes[home].space))
    return false;
  int input = graph.homes[home].input;
  if (input == none || uses[input].inputHome != home ||
      uses[input].needed < use.written)
    return true;
  // A required update copies an input that is still needed in any case, so
  // the copy can serve the other readers while the update stays at home.
  return use.requiredSource == input ||
         std::ranges::count(use.sources, input) > 0;
}

/// The value that `value` had best overwrite in `home`, or none.
int Claimer::chooseSource(int value, int home) const {
  auto rank = [&](int source) {
    return std::pair(origin[source] != home, uses[source].written);
  };
  int best = none;
  for (int source : uses[value].sources)
    if (canWrite(source, home) && (best == none || rank(source) < rank(best)))
      best = source;
  return best;
}

/// The values to write into `home`, from its output backward.
std::vector<int> Claimer::findChain(int home) const {
  std::vector<int> chain;
  for (int value = graph.homes[home].output; value != none;
       value = chooseSource(value, home))
    chain.push_back(value);

  // A chain that starts amid required updates starts with a copy. Starting
  // at a later, optional update avoids it.
  const ValueUse &start = uses[chain.back()];
  if (start.requiredSource == none || start.sources.empty() ||
      start.requiredSource == graph.homes[home].input)
    return chain;
  size_t length = chain.size();
  while (length > 0 && uses[chain[length - 1]].requiredSource != none)
    --length;
  if (length > 0)
    chain.resize(length);
  return chain;
}

HomeClaims Claimer::claimAll() && {
  // Where homes share an output, a donated one may update it in place.
  for (bool donated : {true, false}) {
    for (int home = 0; home < std::ssize(graph.homes); ++home) {
      int output = graph.homes[home].output;
      if (output == none || (graph.homes[home].input != none) != donated)
        continue;
      claims.keptFrom[home] = uses[output].written;
      if (!canWrite(output, home))
        continue;
      for (int value : findChain(home)) {
        claims.homeOf[value] = home;
        claims.keptFrom[home] = uses[value].written;
      }
    }
  }
  return std::move(claims);
}

HomeClaims shardfit::claimHomes(const TaskGraph &graph,
                                std::span<const int> order,
                                std::span<const ValueUse> uses) {
  return Claimer(graph, order, uses).claimAll();
}
