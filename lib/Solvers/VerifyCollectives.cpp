//===- VerifyCollectives.cpp - Checks that collectives match --------------===//
//
// A wait only ever names an earlier op. So if the devices of each group reach
// the same collectives in one order, the earliest that is unfinished can
// finish.
//
//===----------------------------------------------------------------------===//

#include "VerifierChecks.h"

#include <algorithm>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Kind = Violation::Kind;

static int getId(const Op *op) { return op ? op->id : Violation::none; }

static int getPayload(const Op *op) {
  if (op == nullptr || (op->reads.empty() && op->writes.empty()))
    return Violation::none;
  return op->reads.empty() ? op->writes.front() : op->reads.front();
}

static std::optional<Violation> findDivergent(const Block &block,
                                              std::vector<const Op *> &around) {
  for (const Op &op : block) {
    if (op.collective)
      for (const Op *outer : around)
        if ((outer->divergentDigits & op.collective->group) != 0)
          return Violation{Kind::DivergentCollective, outer->id, op.id,
                           Violation::none, getPayload(&op)};
    around.push_back(&op);
    for (const Block &inner : op.blocks)
      if (std::optional<Violation> violation = findDivergent(inner, around))
        return violation;
    around.pop_back();
  }
  return std::nullopt;
}

std::optional<Violation>
shardfit::verifyConvergence(const StreamProgram &program) {
  std::vector<const Op *> around;
  return findDivergent(program.body, around);
}

static bool communicates(const Op &op) {
  return op.collective ||
         std::ranges::any_of(op.blocks, [](const Block &block) {
           return std::ranges::any_of(block, communicates);
         });
}

/// Ends with a null.
static std::vector<const Op *> listLaunches(const Block &block) {
  std::vector<const Op *> launches;
  for (const Op &op : block)
    if (communicates(op))
      launches.push_back(&op);
  launches.push_back(nullptr);
  return launches;
}

/// Equal signatures are not enough: two like collectives that change places on
/// one rank would mix up their data.
static bool isSameLaunch(const Op *one, const Op *other) {
  if (one == nullptr || other == nullptr)
    return one == other;
  return one->id == other->id && one->stream == other->stream &&
         one->collective == other->collective && one->isLoop == other->isLoop &&
         one->blocks.size() == other->blocks.size();
}

static std::optional<Violation> findMismatch(const Block &first,
                                             const Block &other) {
  std::vector<const Op *> expected = listLaunches(first);
  std::vector<const Op *> actual = listLaunches(other);
  for (size_t index = 0;; ++index) {
    const Op *one = expected[index], *two = actual[index];
    if (!isSameLaunch(one, two))
      return Violation{Kind::MismatchedCollective, getId(one), getId(two),
                       getPayload(one), getPayload(two)};
    if (one == nullptr)
      return std::nullopt;
    for (size_t block = 0; block < one->blocks.size(); ++block)
      if (std::optional<Violation> violation =
              findMismatch(one->blocks[block], two->blocks[block]))
        return violation;
  }
}

std::optional<Violation>
shardfit::verifySameCollectives(const StreamProgram &first,
                                const StreamProgram &other) {
  return findMismatch(first.body, other.body);
}
