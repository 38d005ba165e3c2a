//===- OpGraph.h - How far the ops of a block may move ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_OPGRAPH_H
#define SHARDFIT_LIB_SOLVERS_OPGRAPH_H

#include "Timeline.h"

namespace shardfit {

/// A list of numbers for each index, all in one array.
class Lists {
public:
  Lists() = default;
  /// From pairs of an index below `count` and a number, keeping their order.
  Lists(size_t count, std::span<const std::pair<int, int>> pairs);

  std::span<const int> operator[](int index) const {
    return {numbers.data() + begins[index], numbers.data() + begins[index + 1]};
  }

private:
  std::vector<int> begins, numbers;
};

/// The dependences of one block, with a node for each op. An op with blocks
/// makes every access of its blocks, and no op passes it on a stream they use.
struct OpGraph {
  static constexpr int none = -1;

  /// A temporary whose life is inside this block and no deeper one.
  struct Temporary {
    /// `none` stands for all that are deeper inside one op.
    int buffer = none;
    int64_t deviceBytes = 0;
    /// An upload or a download touches it.
    bool isHostState = false;
  };

  struct Nested {
    int node = 0, temporary = 0;
    std::vector<OpGraph> blocks;
  };

  const StreamProgram::Block *block = nullptr;
  // By node.
  Lists predecessors, successors;
  /// Indices into `temporaries`, once each.
  Lists touched;
  std::vector<Temporary> temporaries;
  std::vector<Nested> nested;
};

/// `timeline` must have the order of `program`.
OpGraph buildOpGraph(const StreamProgram &program, const Timeline &timeline);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_OPGRAPH_H
