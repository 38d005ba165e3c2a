//===- GraphTest.cpp - Steps as CUDA graphs -------------------------------===//

#include "BackendTest.h"

using namespace shardfit;
using namespace shardfit::runtime::test;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {
class GraphTest : public BackendTest {
protected:
  GraphTest() {
    manifest.deviceCount = 2;
    manifest.groups = {{{1, 2}}};
    manifest.readsBack = false;
    value = addArgument(countingTensor({2}, 1), byDevice(1));
    addResult(ElementType::I32, {2}, byDevice(1));
    manifest.results[0].reusesArgument = 0;
    addKernel(1);
    options.repeat = 3;
  }

  /// Returns whether it ran as a graph.
  static bool check(const RunResult &result) {
    EXPECT_THAT(valuesOf(result.outputs[0]), ElementsAre(23, 23));
    EXPECT_EQ(result.figures.collectiveBytes, 4);
    return result.figures.usedGraph;
  }

  ShardfitBuffer value{};
  StepBody body = [this](const Step &step) {
    // In all steps but the first, this waits for the step before.
    step.calls.wait(step.context, computeStream, 1);
    step.add(value, value, 10);
    // Only one device has a second node.
    if (step.position() == 1)
      step.add(value, value, 0);
    step.order(computeStream, nodeStream);
    step.call(&ShardfitCalls::allReduce,
              ShardfitCollective{nodeStream, 0,
                                 static_cast<int64_t>(ElementType::I32), 0, 1,
                                 value, value});
    step.calls.record(step.context, nodeStream, 1);
  };
};
INSTANTIATE_TEST_SUITE_P(Backends, GraphTest, testing::Values(Target::Cuda),
                         targetName);
} // namespace

TEST_P(GraphTest, CapturesByDefaultWithOneGpuToAProcess) {
  EXPECT_TRUE(check(runOnRanks(2, body)));
  EXPECT_FALSE(check(run(body)));
  options.graphs = GraphUse::On;
  EXPECT_TRUE(check(run(body)));
  options.graphs = GraphUse::Off;
  EXPECT_FALSE(check(runOnRanks(2, body)));
}

TEST_P(GraphTest, LaunchesPlainlyWhereTheStepForbidsAGraph) {
  options.graphs = GraphUse::On;
  options.isTraced = true;
  EXPECT_FALSE(check(run(body)));
  options.isTraced = false;
  manifest.readsBack = true;
  EXPECT_FALSE(check(run(body)));
}

TEST_P(GraphTest, LaunchesAVeryLongStepPlainly) {
  options = {.graphs = GraphUse::On};
  isAlsoRunOnRanks = false;
  EXPECT_FALSE(check(run([&](const Step &step) {
    for (int i = 0; i < 50'000; ++i)
      step.call(&ShardfitCalls::copy, ShardfitCopy{}, 0, 0);
    body(step);
  })));
}

TEST_P(GraphTest, FallsBackOnAllDevicesIfOneCannotInstantiate) {
  ScopedVariable limit("SHARDFIT_STAND_IN_GRAPH_NODES", "2");
  options.graphs = GraphUse::On;
  EXPECT_FALSE(check(run(body)));
}

TEST_P(GraphTest, EndsOnAnAsynchronousNcclError) {
  ScopedVariable limit("SHARDFIT_STAND_IN_NCCL_LAUNCHES", "1");
  for (GraphUse graphs : {GraphUse::On, GraphUse::Off}) {
    options.graphs = graphs;
    EXPECT_THAT(failureOf(body), HasSubstr("a network error"));
  }
}
