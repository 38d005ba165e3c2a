//===- TaskGraphs.cpp - Task graphs to test with --------------------------===//

#include "TaskGraphs.h"

#include "Dice.h"
#include "shardfit/Solvers/Order.h"
#include "shardfit/Solvers/Storage.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

using namespace shardfit;
using namespace shardfit::test;

static constexpr int none = TaskGraph::none;

static int addValue(TaskGraph &graph, TaskGraph::Value value) {
  graph.values.push_back(value);
  return static_cast<int>(graph.values.size()) - 1;
}

static Memory rollMemory(Dice &dice) {
  return dice.oneIn(8) ? Memory::Host : Memory::Device;
}

static TaskGraph::Value rollSpace(Dice &dice) {
  return {dice.pick({8, 8, 8, 24, 64}), rollMemory(dice)};
}

static void addRandomTask(TaskGraph &graph, Dice &dice) {
  TaskGraph::Task task;
  int known = static_cast<int>(graph.values.size());
  for (int count = dice.between(0, 3); count > 0; --count)
    task.reads.push_back(dice.oneIn(2)
                             ? dice.below(known)
                             : known - 1 - dice.below(std::min(known, 3)));
  int readCount = static_cast<int>(task.reads.size());
  for (int write = 0, count = dice.pick({1, 1, 2}); write < count; ++write) {
    TaskGraph::Value space = rollSpace(dice);
    if (write < readCount && dice.oneIn(3)) {
      space.bytes = graph.values[task.reads[write]].bytes;
      task.inPlace.push_back({write, write, true});
    }
    for (int read = 0; read < readCount; ++read)
      if (dice.oneIn(2))
        task.inPlace.push_back({write, read});
    task.writes.push_back(addValue(graph, space));
  }
  if (!graph.tasks.empty() && dice.oneIn(8))
    task.after.push_back(dice.below(std::ssize(graph.tasks)));
  task.scratchBytes = dice.oneIn(8) ? 16 : 0;
  graph.tasks.push_back(task);
}

TaskGraph test::makeRandomGraph(int seed, int maxTasks) {
  Dice dice(seed);
  TaskGraph graph;
  for (int count = dice.between(1, 5); count > 0; --count) {
    TaskGraph::Value space = rollSpace(dice);
    graph.homes.push_back({space, addValue(graph, space)});
  }
  for (int count = dice.between(0, maxTasks); count > 0; --count)
    addRandomTask(graph, dice);

  for (TaskGraph::Home &home : graph.homes) {
    std::vector<int> sameSize;
    for (int value = 0; value < std::ssize(graph.values); ++value)
      if (graph.values[value].bytes == home.space.bytes)
        sameSize.push_back(value);
    if (!dice.oneIn(4))
      home.output = dice.pick(sameSize);
  }
  for (int count = dice.between(0, 2); count > 0; --count) {
    int value = dice.below(std::ssize(graph.values));
    graph.homes.push_back(
        {{graph.values[value].bytes, rollMemory(dice)}, none, value});
  }
  return graph;
}

std::vector<int> test::getAuthorOrder(const TaskGraph &graph) {
  std::vector<int> order(graph.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

static void expectLegalSharing(const TaskGraph::Task &task,
                               const StoragePlan::Step &step) {
  for (const TaskGraph::InPlace &link : task.inPlace)
    EXPECT_TRUE(!link.required ||
                step.reads[link.read] == step.writes[link.write]);
  for (int write = 0; write < std::ssize(step.writes); ++write) {
    EXPECT_EQ(std::ranges::count(step.writes, step.writes[write]), 1);
    for (int read = 0; read < std::ssize(step.reads); ++read) {
      bool isAllowed = std::ranges::any_of(task.inPlace, [&](auto link) {
        return link.write == write && link.read == read;
      });
      EXPECT_TRUE(isAllowed || step.reads[read] != step.writes[write]);
    }
  }
}

void test::expectCorrectStorage(const TaskGraph &graph,
                                const std::vector<int> &order) {
  StoragePlan plan = assignStorage(graph, order);
  std::vector<TaskGraph::Value> spaces;
  std::vector<int> contents, tasks;
  for (const TaskGraph::Home &home : graph.homes) {
    spaces.push_back(home.space);
    contents.push_back(home.input);
  }
  spaces.insert(spaces.end(), plan.temporaries.begin(), plan.temporaries.end());
  contents.resize(spaces.size(), none);
  auto expectHolds = [&](int buffer, int value) {
    EXPECT_EQ(contents.at(buffer), value);
    EXPECT_EQ(spaces[buffer].bytes, graph.values[value].bytes);
  };

  for (const StoragePlan::Step &step : plan.steps) {
    for (int buffer : step.writes)
      EXPECT_TRUE(buffer >= std::ssize(graph.homes) ||
                  graph.homes.at(buffer).output != none);
    if (step.task == none) {
      ASSERT_NE(contents.at(step.reads[0]), none);
      EXPECT_NE(step.reads[0], step.writes[0]);
      contents.at(step.writes[0]) = contents[step.reads[0]];
      expectHolds(step.writes[0], contents[step.reads[0]]);
      continue;
    }
    tasks.push_back(step.task);
    const TaskGraph::Task &task = graph.tasks[step.task];
    expectLegalSharing(task, step);
    for (int read = 0; read < std::ssize(task.reads); ++read) {
      expectHolds(step.reads.at(read), task.reads[read]);
      EXPECT_TRUE(spaces[step.reads[read]].memory ==
                      graph.values[task.reads[read]].memory ||
                  std::ranges::count(step.writes, step.reads[read]) > 0);
    }
    for (size_t write = 0; write < task.writes.size(); ++write) {
      contents.at(step.writes.at(write)) = task.writes[write];
      expectHolds(step.writes[write], task.writes[write]);
      EXPECT_EQ(spaces[step.writes[write]].memory,
                graph.values[task.writes[write]].memory);
    }
  }
  EXPECT_EQ(tasks, order);
  for (int home = 0; home < std::ssize(graph.homes); ++home)
    if (graph.homes[home].output != none)
      expectHolds(home, graph.homes[home].output);
}

namespace {
class TrainingBuilder {
public:
  explicit TrainingBuilder(const TrainingOptions &options)
      : options(options), layers(options.layers) {}

  TrainingStep build() && {
    addState();
    addBackward(addForward());
    if (options.clipsGradients)
      clipGradients();
    addOptimizer();
    return std::move(step);
  }

private:
  /// The values are the newest of each kind; `home` is the first of three.
  struct Layer {
    int home, weight, mean, variance, input, product, gradient;
  };

  int64_t getBytes(int value) const { return step.graph.values[value].bytes; }
  int64_t vary(int64_t bytes) {
    return options.variesSizes ? bytes / 8 * dice.between(4, 24) : bytes;
  }
  int addInput(TaskGraph::Value space) {
    step.graph.homes.push_back({space, addValue(step.graph, space)});
    return step.graph.homes.back().input;
  }
  int add(std::vector<int> reads, TaskGraph::Value result,
          TrainingStep::Work work) {
    int value = addValue(step.graph, result);
    step.graph.tasks.push_back({std::move(reads), {value}});
    step.work.push_back(work);
    return value;
  }
  int addElementwise(const std::vector<int> &reads) {
    int value = add(reads, {getBytes(reads[0])}, {Stream::Compute, 0.1});
    for (int read = 0; read < std::ssize(reads); ++read)
      step.graph.tasks.back().inPlace.push_back({0, read});
    return value;
  }
  int addMatmul(int left, int right, int64_t bytes) {
    return add({left, right}, {bytes},
               {Stream::Compute, options.matmulSeconds});
  }
  int addCollective(int value, int64_t bytes) {
    return add({value}, {bytes}, {Stream::Node, options.collectiveSeconds});
  }
  int addGather(int value) {
    return addCollective(value, getBytes(value) * options.devices);
  }
  int addCopy(int value, Memory to) {
    return add({value}, {getBytes(value), to},
               {to == Memory::Host ? Stream::Download : Stream::Upload,
                options.copySeconds});
  }

  void addState() {
    for (Layer &layer : layers) {
      int64_t bytes = vary(options.shardBytes);
      layer.home = static_cast<int>(step.graph.homes.size());
      layer.weight = addInput({bytes});
      layer.mean = addCopy(addInput({bytes, Memory::Host}), Memory::Device);
      layer.variance = addCopy(addInput({bytes, Memory::Host}), Memory::Device);
    }
  }

  int addForward() {
    int value = addInput({options.activationBytes});
    for (Layer &layer : layers) {
      layer.input = value;
      layer.product = addMatmul(value, addGather(layer.weight),
                                vary(options.activationBytes));
      value = addElementwise({layer.product});
    }
    return value;
  }

  void addBackward(int cotangent) {
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
      int inner = addElementwise({cotangent, layer->product});
      cotangent =
          addMatmul(inner, addGather(layer->weight), getBytes(layer->input));
      int64_t bytes = getBytes(layer->weight);
      layer->gradient = addCollective(
          addMatmul(inner, layer->input, bytes * options.devices), bytes);
    }
  }

  void clipGradients() {
    std::vector<int> squares;
    squares.reserve(layers.size());
    for (const Layer &layer : layers)
      squares.push_back(add({layer.gradient}, {4}, {}));
    int scale = add(squares, {4}, {});
    for (Layer &layer : layers)
      layer.gradient = addElementwise({layer.gradient, scale});
  }

  void addOptimizer() {
    std::vector<TaskGraph::Home> &homes = step.graph.homes;
    for (Layer &layer : layers)
      layer.mean = addElementwise({layer.mean, layer.gradient});
    for (Layer &layer : layers)
      layer.variance = addElementwise({layer.variance, layer.gradient});
    int correction = add({}, {4}, {});
    for (const Layer &layer : layers)
      homes[layer.home].output = addElementwise(
          {layer.weight,
           addElementwise({layer.mean, layer.variance, correction})});
    for (const Layer &layer : layers) {
      homes[layer.home + 1].output = addCopy(layer.mean, Memory::Host);
      homes[layer.home + 2].output = addCopy(layer.variance, Memory::Host);
    }
  }

  TrainingOptions options;
  std::vector<Layer> layers;
  Dice dice{1};
  TrainingStep step;
};
} // namespace

TrainingStep test::makeTrainingStep(const TrainingOptions &options) {
  return TrainingBuilder(options).build();
}

StreamProgram test::makeStreamProgram(const TrainingStep &step) {
  StoragePlan plan = assignStorage(step.graph, chooseOrder(step.graph));
  StreamProgram program;
  for (const TaskGraph::Home &home : step.graph.homes)
    program.buffers.push_back({home.space.bytes, home.space.memory, false});
  for (TaskGraph::Value space : plan.temporaries)
    program.buffers.push_back({space.bytes, space.memory, true, 4});
  for (const StoragePlan::Step &planned : plan.steps) {
    TrainingStep::Work work =
        planned.task == none ? TrainingStep::Work{} : step.work[planned.task];
    program.body.push_back({.id = static_cast<int>(program.body.size()),
                            .stream = work.stream,
                            .reads = planned.reads,
                            .writes = planned.writes,
                            .seconds = work.seconds,
                            .isTransfer = work.stream != Stream::Compute,
                            .isOrdered = work.stream == Stream::Node});
  }
  return program;
}
