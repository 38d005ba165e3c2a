//===- Steps.h - Random steps to test with ----------------------*- C++ -*-===//

#ifndef SHARDFIT_TEST_FITTER_STEPS_H
#define SHARDFIT_TEST_FITTER_STEPS_H

#include "shardfit/Fitter/Step.h"

#include <cstdlib>

namespace shardfit::test {

/// Sizes are multiples of this, so alignment leaves no gaps.
constexpr int64_t unitBytes = 4096;

/// `SHARDFIT_TEST_SEEDS` asks for a longer run than the usual one.
inline int countSeeds(int usual) {
  const char *asked = std::getenv("SHARDFIT_TEST_SEEDS");
  return asked ? static_cast<int>(std::strtol(asked, nullptr, 10)) : usual;
}

/// A unit takes about 4 microseconds to cross the host link.
const Hardware &getTestHardware();

/// A step with every kind of value, task, home and block. Half of the seeds
/// give a backward pass that reads a forward pass in reverse. No two tasks take
/// the same time, and none as long as a copy, so a time names its task.
Step makeRandomStep(int seed, int maxTasks);

} // namespace shardfit::test

#endif // SHARDFIT_TEST_FITTER_STEPS_H
