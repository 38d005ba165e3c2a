//===- LoadTree.h - The peak of a changing sequence -------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_LOADTREE_H
#define SHARDFIT_LIB_FITTER_LOADTREE_H

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace shardfit {

/// A stretch of moments, with its loads counted from zero at its start.
struct Stretch {
  /// The load after it, and the highest within it.
  int64_t change = 0, peak = INT64_MIN / 2;
  /// For a softness s: exp(change / s), and the sum of exp(load / s) over the
  /// moments. That sum, the mass, also notices moments just below the peak.
  double growth = 1, mass = 0;

  Stretch then(const Stretch &next) const {
    return {change + next.change, std::max(peak, change + next.peak),
            growth * next.growth, mass + growth * next.mass};
  }
};

/// A row of stretches, with logarithmic updates.
class LoadTree {
public:
  explicit LoadTree(size_t count) {
    while (firstLeaf < count)
      firstLeaf *= 2;
    nodes.resize(2 * firstLeaf);
  }

  void set(size_t index, const Stretch &stretch) {
    size_t node = firstLeaf + index;
    nodes[node] = stretch;
    for (node /= 2; node > 0; node /= 2)
      nodes[node] = nodes[2 * node].then(nodes[2 * node + 1]);
  }

  const Stretch &whole() const { return nodes[1]; }

  /// The mass of the first `count` stretches.
  double massBefore(size_t count) const {
    if (count >= firstLeaf)
      return whole().mass;
    double mass = 0;
    for (size_t node = firstLeaf + count; node > 1; node /= 2)
      if (node % 2 == 1)
        mass = nodes[node - 1].mass + nodes[node - 1].growth * mass;
    return mass;
  }

private:
  size_t firstLeaf = 1;
  std::vector<Stretch> nodes;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_LOADTREE_H
