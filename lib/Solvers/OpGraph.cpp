//===- OpGraph.cpp - How far the ops of a block may move ------------------===//

#include "OpGraph.h"

#include <algorithm>
#include <numeric>
#include <utility>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Pairs = std::vector<std::pair<int, int>>;

static constexpr int none = OpGraph::none;

Lists::Lists(size_t count, std::span<const std::pair<int, int>> pairs)
    : begins(count + 2), numbers(pairs.size()) {
  for (auto [index, number] : pairs)
    ++begins[index + 2];
  std::partial_sum(begins.begin(), begins.end(), begins.begin());
  for (auto [index, number] : pairs)
    numbers[begins[index + 1]++] = number;
}

/// Visits `op` and every op inside it.
template <typename Visit>
static void walk(const Op &op, const Visit &visit) {
  visit(op);
  for (const Block &block : op.blocks)
    for (const Op &inner : block)
      walk(inner, visit);
}

namespace {
/// Finds the edges of a block from its accesses to resources: the buffers, and
/// a few that stand for the other reasons to keep an order.
class EdgeFinder {
public:
  explicit EdgeFinder(size_t bufferCount)
      : ordered(static_cast<int>(bufferCount)), fence(ordered + 1),
        firstStream(fence + 1), histories(firstStream + streamCount) {}

  /// Pairs of an earlier and a later op.
  Pairs find(const Block &block);

private:
  struct History {
    const Block *block = nullptr;
    int writer = none;
    /// The head of a list in `readers`.
    int lastReader = none;
  };
  struct Reader {
    int node, previous;
  };

  void follow(int earlier);
  void access(int resource, bool isWrite);
  void addAccesses(const Op &op, bool isNested);

  int ordered, fence, firstStream;
  std::vector<History> histories;
  std::vector<Reader> readers;
  const Block *current = nullptr;
  int node = 0;
  std::vector<int> lastSuccessor;
  Pairs edges;
};

class GraphBuilder {
public:
  GraphBuilder(const StreamProgram &program, const Timeline &timeline)
      : program(program), timeline(timeline),
        edgeFinder(program.buffers.size()), owners(program.buffers.size()) {}

  OpGraph build(const Block &block);

private:
  struct Owner {
    const Block *block = nullptr;
    int temporary = none, lastNode = none;
  };

  void listTemporaries(int begin, OpGraph &graph);

  const StreamProgram &program;
  const Timeline &timeline;
  EdgeFinder edgeFinder;
  std::vector<Owner> owners;
  int position = 0;
};
} // namespace

void EdgeFinder::follow(int earlier) {
  if (earlier != none && earlier != node &&
      std::exchange(lastSuccessor[earlier], node) != node)
    edges.emplace_back(earlier, node);
}

void EdgeFinder::access(int resource, bool isWrite) {
  History &history = histories[resource];
  if (history.block != current)
    history = {current};
  follow(history.writer);
  if (!isWrite) {
    readers.push_back({node, history.lastReader});
    history.lastReader = static_cast<int>(readers.size()) - 1;
    return;
  }
  for (int index = history.lastReader; index != none;
       index = readers[index].previous)
    follow(readers[index].node);
  history = {current, node};
}

void EdgeFinder::addAccesses(const Op &op, bool isNested) {
  for (int buffer : op.reads)
    access(buffer, false);
  for (int buffer : op.writes)
    access(buffer, true);
  if (op.isOrdered)
    access(ordered, true);
  // Nothing says what an op without buffers depends on, so none passes it.
  access(fence, op.blocks.empty() && op.reads.empty() && op.writes.empty());
  if (op.stream != Stream::Compute)
    access(firstStream + static_cast<int>(op.stream), isNested);
}

Pairs EdgeFinder::find(const Block &block) {
  current = &block;
  readers.clear();
  edges.clear();
  lastSuccessor.assign(block.size(), none);
  for (node = 0; node < std::ssize(block); ++node)
    walk(block[node],
         [&](const Op &op) { addAccesses(op, &op != &block[node]); });
  return edges;
}

/// The block covers the positions from `begin` to the current one. Deeper
/// blocks have already claimed their temporaries.
void GraphBuilder::listTemporaries(int begin, OpGraph &graph) {
  const Block &block = *graph.block;
  Pairs touches;
  auto touch = [&](int node, const Op &op, int buffer) {
    const Allocation &life = timeline.lives[buffer];
    if (life.last < 0 || life.first < begin || life.last >= position)
      return;
    Owner &owner = owners[buffer];
    if (owner.block == nullptr) {
      owner = {&block, static_cast<int>(graph.temporaries.size())};
      bool isOnDevice = program.buffers[buffer].memory == Memory::Device;
      graph.temporaries.push_back({buffer, isOnDevice ? life.bytes : 0});
    }
    if (owner.block != &block)
      return;
    if (std::exchange(owner.lastNode, node) != node)
      touches.emplace_back(node, owner.temporary);
    graph.temporaries[owner.temporary].isHostState |=
        op.stream == Stream::Upload || op.stream == Stream::Download;
  };
  for (int node = 0; node < std::ssize(block); ++node)
    walk(block[node], [&](const Op &op) {
      forEachBuffer(op, [&](int buffer) { touch(node, op, buffer); });
    });
  for (OpGraph::Nested &nested : graph.nested) {
    nested.temporary = static_cast<int>(graph.temporaries.size());
    graph.temporaries.emplace_back();
    touches.emplace_back(nested.node, nested.temporary);
  }
  graph.touched = {block.size(), touches};
}

OpGraph GraphBuilder::build(const Block &block) {
  OpGraph graph{&block};
  int begin = position;
  for (int node = 0; node < std::ssize(block); ++node, ++position) {
    if (!block[node].blocks.empty())
      graph.nested.push_back({node});
    for (const Block &inner : block[node].blocks) {
      ++position;
      graph.nested.back().blocks.push_back(build(inner));
    }
  }
  listTemporaries(begin, graph);

  Pairs edges = edgeFinder.find(block);
  graph.successors = {block.size(), edges};
  for (auto &[from, to] : edges)
    std::swap(from, to);
  graph.predecessors = {block.size(), edges};
  return graph;
}

OpGraph shardfit::buildOpGraph(const StreamProgram &program,
                               const Timeline &timeline) {
  return GraphBuilder(program, timeline).build(program.body);
}
