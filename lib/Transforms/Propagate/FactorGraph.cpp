//===- FactorGraph.cpp - Spreads axes along factors -----------------------===//

#include "FactorGraph.h"

#include <set>

using namespace mlir;
using namespace shardfit;

int FactorGraph::addTensor(Tensor tensor) {
  tensor.layout.dims.resize(tensor.shape.size());
  tensor.origins.resize(tensor.shape.size(), -1);
  tensors.push_back(std::move(tensor));
  nodesOf.emplace_back();
  return static_cast<int>(tensors.size()) - 1;
}

void FactorGraph::addRule(ShardingRule rule, ArrayRef<int> members) {
  if (rule.factors.empty())
    return;
  bool isLight = llvm::none_of(rule.factors, [](const Factor &factor) {
    return factor.kind == FactorKind::Reduced;
  });
  for (int tensor : members)
    nodesOf[tensor].push_back(static_cast<int>(nodes.size()));
  nodes.push_back({std::move(rule), SmallVector<int, 3>(members), isLight});
}

void FactorGraph::addIdentity(int source, int target) {
  ShardingRule rule;
  TensorFactors dims;
  for (int64_t size : tensors[source].shape)
    dims.push_back({rule.addFactor(size)});
  rule.operands = {dims};
  rule.results = {dims};
  addRule(std::move(rule), {source, target});
}

bool FactorGraph::isActive(const Tensor &tensor, size_t dim) const {
  return tensor.priorities.empty() || tensor.priorities[dim] <= priority;
}

/// Where tensors disagree, the larger one has its way: moving it costs more.
FactorGraph::Proposal FactorGraph::propose(const Node &node) const {
  auto bySize = llvm::to_vector<4>(llvm::seq(node.tensors.size()));
  auto elementsOf = [&](size_t i) {
    return llvm::product_of(tensors[node.tensors[i]].shape);
  };
  llvm::sort(bySize, [&](size_t a, size_t b) {
    return std::pair(-elementsOf(a), a) < std::pair(-elementsOf(b), b);
  });

  Proposal proposal{FactorAxes(node.rule.factors.size())};
  proposal.origins.resize(node.rule.factors.size(), -1);
  FactorAxes own(node.rule.factors.size());
  for (size_t i : bySize) {
    const Tensor &tensor = tensors[node.tensors[i]];
    for (auto [dim, factors] : llvm::enumerate(node.factorsOf(i))) {
      if (tensor.layout.dims[dim].empty() || !isActive(tensor, dim))
        continue;
      node.rule.project(factors, tensor.layout.dims[dim], own);
      for (int factor : factors) {
        AxisList &axes = proposal.axes[factor];
        if (own[factor].size() <= axes.size() || !isPrefix(axes, own[factor]))
          continue;
        if (axes.empty())
          proposal.order.push_back(factor);
        axes = own[factor];
        proposal.origins[factor] = tensor.origins[dim];
      }
    }
  }
  return proposal;
}

bool FactorGraph::extend(Tensor &tensor, const TensorFactors &dims,
                         const Node &node, const Proposal &proposal) const {
  bool changed = false;
  for (int factor : proposal.order) {
    for (auto [dim, factors] : llvm::enumerate(dims)) {
      if (!llvm::is_contained(factors, factor) || !isActive(tensor, dim) ||
          (!tensor.closed.empty() && tensor.closed[dim]))
        continue;
      AxisList wanted;
      for (int part : factors) {
        llvm::append_range(wanted, proposal.axes[part]);
        if (sizeOf(proposal.axes[part]) != node.rule.factors[part].size)
          break;
      }
      AxisList &axes = tensor.layout.dims[dim];
      if (!isPrefix(axes, wanted))
        continue;
      for (Axis axis : ArrayRef(wanted).drop_front(axes.size())) {
        if (tensor.layout.uses(axis) || contains(tensor.replicated, axis) ||
            sizeOf(axes) >= tensor.shape[dim])
          break;
        axes.push_back(axis);
        tensor.origins[dim] = proposal.origins[factor];
        changed = true;
      }
    }
  }
  return changed;
}

void FactorGraph::visit(const Node &node) {
  Proposal forResults = propose(node);
  if (forResults.order.empty())
    return;

  // The op can give an axis to one factor only, and its operands should suit
  // that one. A result may take it elsewhere, as a reduce-scatter does.
  Proposal forOperands = forResults;
  AxisList taken;
  for (int factor : forOperands.order) {
    AxisList &axes = forOperands.axes[factor];
    axes.erase(llvm::find_if(axes, [&](Axis a) { return contains(taken, a); }),
               axes.end());
    llvm::append_range(taken, axes);
  }

  for (auto [i, tensor] : llvm::enumerate(node.tensors))
    if (extend(tensors[tensor], node.factorsOf(i), node,
               i < node.rule.operands.size() ? forOperands : forResults))
      for (int neighbour : nodesOf[tensor])
        enqueue(neighbour);
}

void FactorGraph::enqueue(int node) {
  if (!std::exchange(nodes[node].isQueued, true))
    (nodes[node].isLight ? lightQueue : heavyQueue).push_back(node);
}

void FactorGraph::propagate() {
  std::set<int64_t> levels{0};
  for (const Tensor &tensor : tensors)
    levels.insert(tensor.priorities.begin(), tensor.priorities.end());
  for (int64_t level : levels) {
    priority = level;
    for (int node : llvm::seq<int>(static_cast<int>(nodes.size())))
      enqueue(node);
    while (!lightQueue.empty() || !heavyQueue.empty()) {
      std::deque<int> &queue = lightQueue.empty() ? heavyQueue : lightQueue;
      Node &node = nodes[queue.front()];
      queue.pop_front();
      visit(node);
      // Its own changes came from its proposal, so they teach it nothing.
      node.isQueued = false;
    }
  }
}
