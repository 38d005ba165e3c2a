//===- Interpreter.h - Runs a step on symbols -------------------*- C++ -*-===//

#ifndef SHARDFIT_TEST_FITTER_INTERPRETER_H
#define SHARDFIT_TEST_FITTER_INTERPRETER_H

#include "shardfit/Fitter/Step.h"

namespace shardfit::test {

/// A hash of how a value was computed.
using Symbol = uint64_t;

/// What the body's outputs hold, and then what the ordered tasks have seen.
/// Every branch runs block `choice`. Throws if a value is read unwritten.
std::vector<Symbol> interpret(const Step &step, int choice);

/// The same for the buffers of `program`, which was lowered from a form of
/// `given`. An op that takes the time of no task of `given` is a copy.
std::vector<Symbol> interpret(const StreamProgram &program, const Step &given,
                              int choice);

} // namespace shardfit::test

#endif // SHARDFIT_TEST_FITTER_INTERPRETER_H
