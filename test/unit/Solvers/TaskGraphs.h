//===- TaskGraphs.h - Task graphs to test with ------------------*- C++ -*-===//

#ifndef SHARDFIT_TEST_SOLVERS_TASKGRAPHS_H
#define SHARDFIT_TEST_SOLVERS_TASKGRAPHS_H

#include "shardfit/Solvers/Schedule.h"

namespace shardfit::test {

/// Up to `maxTasks` tasks, with every kind of home and of in-place update.
TaskGraph makeRandomGraph(int seed, int maxTasks);

/// Plays `assignStorage(graph, order)` on symbols, and fails the test if a task
/// or a home gets a wrong value or a rule of storage is broken.
void expectCorrectStorage(const TaskGraph &graph,
                          const std::vector<int> &order);

std::vector<int> getAuthorOrder(const TaskGraph &graph);

struct TrainingOptions {
  int layers = 8;
  int64_t shardBytes = 1024, activationBytes = 4096;
  int devices = 4;
  /// Every update then waits for the norm of all gradients.
  bool clipsGradients = false;
  double matmulSeconds = 10, collectiveSeconds = 4, copySeconds = 2;
  /// Gives each layer sizes of its own.
  bool variesSizes = false;
};

/// Fully sharded training with unfused Adam, whose moments live on the host.
/// It is in a tracer's order: uploads, forward, backward, and then each stage
/// of the optimizer for all layers.
struct TrainingStep {
  struct Work {
    Stream stream = Stream::Compute;
    double seconds = 0;
  };

  TaskGraph graph;
  /// By task.
  std::vector<Work> work;
};

TrainingStep makeTrainingStep(const TrainingOptions &options);

/// Orders the step and assigns its storage, as the compiler does.
StreamProgram makeStreamProgram(const TrainingStep &step);

} // namespace shardfit::test

#endif // SHARDFIT_TEST_SOLVERS_TASKGRAPHS_H
