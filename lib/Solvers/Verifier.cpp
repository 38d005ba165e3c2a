//===- Verifier.cpp - Proves a schedule safe ------------------------------===//

#include "VerifierChecks.h"

using namespace shardfit;

std::optional<Violation> shardfit::verify(const Schedule &schedule) {
  if (std::optional<Violation> violation = verifyMemory(schedule))
    return violation;
  return verifyOrdering(schedule);
}

std::string shardfit::describe(const Violation &violation) {
  std::string firstOp = "op " + std::to_string(violation.firstOp);
  std::string secondOp = "op " + std::to_string(violation.secondOp);
  std::string firstUse =
      "buffer " + std::to_string(violation.firstBuffer) + " of " + firstOp;
  std::string secondUse =
      "buffer " + std::to_string(violation.secondBuffer) + " of " + secondOp;
  switch (violation.kind) {
  case Violation::Kind::Malformed:
    return secondOp + " names a buffer or an event that it cannot use";
  case Violation::Kind::Misaligned:
    return secondUse + " is misaligned";
  case Violation::Kind::OutsideArena:
    return secondUse + " lies outside its arena";
  case Violation::Kind::ReadBeforeWrite:
    return secondUse + " may be read before it is written";
  case Violation::Kind::LiveOverlap:
    return firstUse + " and " + secondUse + " overlap while both are live";
  case Violation::Kind::Race:
    return "no event orders the accesses to " + firstUse + " and " + secondUse;
  case Violation::Kind::MissingJoin:
    return "the compute stream does not wait for " + firstOp + " before " +
           (violation.secondOp == Violation::none ? "the end of its block"
                                                  : secondOp);
  case Violation::Kind::MissingFork:
    return secondOp + " does not wait for the compute stream at the edge of " +
           "a block of " + firstOp;
  }
  return {};
}
