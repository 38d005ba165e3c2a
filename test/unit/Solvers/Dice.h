//===- Dice.h - Seeded choices for property tests ---------------*- C++ -*-===//

#ifndef SHARDFIT_TEST_SOLVERS_DICE_H
#define SHARDFIT_TEST_SOLVERS_DICE_H

#include <cstdint>
#include <random>
#include <vector>

namespace shardfit::test {

/// Avoids the standard distributions, which differ between libraries.
class Dice {
public:
  explicit Dice(int seed) : engine(seed) {}

  int below(int64_t bound) { return static_cast<int>(engine() % bound); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool oneIn(int count) { return below(count) == 0; }
  int pick(const std::vector<int> &options) {
    return options[below(std::ssize(options))];
  }

private:
  std::mt19937 engine;
};

} // namespace shardfit::test

#endif // SHARDFIT_TEST_SOLVERS_DICE_H
