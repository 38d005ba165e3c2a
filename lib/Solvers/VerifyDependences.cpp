//===- VerifyDependences.cpp - Compares a schedule with its source --------===//
//
// Ops stay in their blocks, so it is enough to compare the programs as they are
// written: if every access follows the same write, every two ops that conflict
// are in the same order, whichever way the loops and branches go.
//
//===----------------------------------------------------------------------===//

#include "shardfit/Solvers/Verifier.h"

#include <unordered_map>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Kind = Violation::Kind;

namespace {
struct Listing {
  struct Entry {
    const Op *op;
    /// The op whose block holds it, and which of its blocks.
    std::pair<int, size_t> place;
    /// For each read and then each write: the buffer, and its last writer.
    std::vector<std::pair<int, int>> accesses;
  };

  explicit Listing(const StreamProgram &program) {
    add(program.body, {Violation::none, 0});
  }

  void add(const Block &block, std::pair<int, size_t> place) {
    for (const Op &op : block) {
      if (op.id != StreamProgram::syncOnly)
        entries.push_back({&op, place, listAccesses(op)});
      for (int buffer : op.writes)
        writers[buffer] = op.id;
      for (size_t index = 0; index < op.blocks.size(); ++index)
        add(op.blocks[index], {op.id, index});
    }
  }

  std::vector<std::pair<int, int>> listAccesses(const Op &op) {
    std::vector<std::pair<int, int>> accesses;
    for (const std::vector<int> *buffers : {&op.reads, &op.writes})
      for (int buffer : *buffers)
        accesses.emplace_back(
            *writers.try_emplace(buffer, Violation::none).first);
    return accesses;
  }

  std::vector<Entry> entries;
  std::unordered_map<int, int> writers;
};
} // namespace

static std::optional<Violation> compare(const Listing::Entry &before,
                                        const Listing::Entry &after) {
  int id = after.op->id;
  if (before.place != after.place || before.op->reads != after.op->reads ||
      before.op->writes != after.op->writes)
    return Violation{.kind = Kind::ChangedOp, .secondOp = id};
  for (size_t index = 0; index < before.accesses.size(); ++index) {
    auto [buffer, expected] = before.accesses[index];
    int actual = after.accesses[index].second;
    if (actual != expected)
      return Violation{Kind::BrokenDependence,
                       expected == Violation::none ? actual : expected, id,
                       buffer, buffer};
  }
  return std::nullopt;
}

std::optional<Violation>
shardfit::verifyDependences(const StreamProgram &source,
                            const StreamProgram &scheduled) {
  Listing before(source), after(scheduled);
  std::unordered_map<int, const Listing::Entry *> unseen;
  for (const Listing::Entry &entry : before.entries)
    unseen[entry.op->id] = &entry;
  for (const Listing::Entry &entry : after.entries) {
    auto original = unseen.extract(entry.op->id);
    if (original.empty())
      return Violation{.kind = Kind::ChangedOp, .secondOp = entry.op->id};
    if (std::optional<Violation> violation = compare(*original.mapped(), entry))
      return violation;
  }
  for (const Listing::Entry &entry : before.entries)
    if (unseen.contains(entry.op->id))
      return Violation{.kind = Kind::ChangedOp, .secondOp = entry.op->id};
  return std::nullopt;
}
