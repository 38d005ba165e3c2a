//===- Verifier.cpp - Proves a schedule safe ------------------------------===//

#include "VerifierChecks.h"

#include <unordered_set>

using namespace shardfit;

std::optional<Violation> shardfit::verify(const Schedule &schedule) {
  if (std::optional<Violation> violation = verifyMemory(schedule))
    return violation;
  if (std::optional<Violation> violation = verifyOrdering(schedule))
    return violation;
  return verifyConvergence(schedule.program);
}

std::optional<Violation>
shardfit::verifyRanks(std::span<const Schedule *const> ranks) {
  std::unordered_set<const Schedule *> checked;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    if (!checked.insert(ranks[rank]).second)
      continue;
    std::optional<Violation> violation;
    if (rank > 0)
      violation =
          verifySameCollectives(ranks.front()->program, ranks[rank]->program);
    if (!violation)
      violation = verify(*ranks[rank]);
    if (violation) {
      violation->rank = rank;
      return violation;
    }
  }
  return std::nullopt;
}

static std::string describeLaunch(int op, int buffer) {
  if (op == Violation::none)
    return "nothing";
  return "op " + std::to_string(op) +
         (buffer == Violation::none ? ""
                                    : " on buffer " + std::to_string(buffer));
}

static std::string describeMismatch(const Violation &violation) {
  std::string launch =
      "rank " + std::to_string(violation.rank) + " launches " +
      describeLaunch(violation.secondOp, violation.secondBuffer);
  if (violation.firstOp == violation.secondOp)
    return launch + " differently from rank 0";
  return launch + " where rank 0 launches " +
         describeLaunch(violation.firstOp, violation.firstBuffer);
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
  case Violation::Kind::DivergentCollective:
    return "the devices of the collective " +
           describeLaunch(violation.secondOp, violation.secondBuffer) +
           " may differ in how they run the blocks of " + firstOp;
  case Violation::Kind::MismatchedCollective:
    return describeMismatch(violation);
  case Violation::Kind::BrokenDependence:
    return secondUse + " has changed places with the write of " + firstOp;
  case Violation::Kind::ChangedOp:
    return secondOp + " is not as the source program has it";
  }
  return {};
}
