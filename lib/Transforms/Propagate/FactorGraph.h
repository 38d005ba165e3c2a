//===- FactorGraph.h - Spreads axes along factors ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_PROPAGATE_FACTORGRAPH_H
#define SHARDFIT_LIB_TRANSFORMS_PROPAGATE_FACTORGRAPH_H

#include "shardfit/Dialect/Shardfit/ShardingRule.h"

#include <deque>

namespace shardfit {

/// Tensors, and the rules that tie their dimensions together. Axes are only
/// ever appended to open dimensions, so spreading them ends.
class FactorGraph {
public:
  struct Tensor {
    llvm::ArrayRef<int64_t> shape;
    Layout layout;
    /// For each dimension. Empty if all are open, with priority 0.
    llvm::SmallVector<bool> closed;
    llvm::SmallVector<int64_t, 0> priorities;
    /// Axes that must not split it.
    AxisList replicated;
    /// The annotations that its axes came from, by the caller's numbers. One
    /// for each dimension, or -1.
    llvm::SmallVector<int, 4> origins;
  };

  int addTensor(Tensor tensor);
  /// `tensors` are the operands and then the results.
  void addRule(ShardingRule rule, llvm::ArrayRef<int> tensors);
  /// Ties two tensors of one shape.
  void addIdentity(int source, int target);

  void propagate();
  const Tensor &getTensor(int tensor) const { return tensors[tensor]; }

private:
  struct Node {
    ShardingRule rule;
    llvm::SmallVector<int, 3> tensors;
    /// It only passes elements on, so it cannot be a place of conflict.
    bool isLight = true;
    bool isQueued = false;

    const TensorFactors &factorsOf(size_t i) const {
      return i < rule.operands.size() ? rule.operands[i]
                                      : rule.results[i - rule.operands.size()];
    }
  };

  /// What a node's tensors say about its factors.
  struct Proposal {
    FactorAxes axes;
    /// The factors that have axes, the one from the largest tensor first.
    llvm::SmallVector<int> order;
    llvm::SmallVector<int, 4> origins;
  };

  bool isActive(const Tensor &tensor, size_t dim) const;
  Proposal propose(const Node &node) const;
  bool extend(Tensor &tensor, const TensorFactors &dims, const Node &node,
              const Proposal &proposal) const;
  void visit(const Node &node);
  void enqueue(int node);

  std::vector<Tensor> tensors;
  std::vector<llvm::SmallVector<int, 4>> nodesOf;
  std::deque<Node> nodes;
  std::deque<int> lightQueue, heavyQueue;
  int64_t priority = 0;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_PROPAGATE_FACTORGRAPH_H
