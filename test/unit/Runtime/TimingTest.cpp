//===- TimingTest.cpp - Traces and slow links -----------------------------===//

#include "BackendTest.h"

#include <map>

using namespace shardfit;
using namespace shardfit::runtime::test;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {
SHARDFIT_TEST_ON_EACH_BACKEND(TimingTest);
constexpr auto i32 = static_cast<int64_t>(ElementType::I32);
} // namespace

TEST_P(TimingTest, TracesEachCallOfEachRank) {
  manifest.deviceCount = 3;
  manifest.groups = {{{1, 3}}};
  manifest.sites = {{"add", "a.py:1:1", 40}, {"sum", "a.py:2:1", 80}};
  ShardfitBuffer value = addArgument(countingTensor({9}), byDevice(1));
  addKernel(3);
  options.isTraced = true;
  options.repeat = 2;
  Trace trace = runOnRanks(2, [&](const Step &step) {
                  step.add(value, value, 1, packStream(Stream::Compute, 0));
                  step.order(computeStream, nodeStream);
                  step.call(&ShardfitCalls::allReduce,
                            ShardfitCollective{packStream(Stream::Node, 1), 0,
                                               i32, 0, 3, value, value});
                  step.order(nodeStream, computeStream);
                  step.add(value, value, 1);
                }).trace;

  std::map<int64_t, std::vector<Trace::Span>> spans;
  for (const Trace::Span &span : trace.spans)
    spans[span.device].push_back(span);
  std::map<int64_t, std::vector<int64_t>> memory;
  for (const Trace::MemorySample &sample : trace.memory)
    memory[sample.device].push_back(sample.bytes);
  for (int64_t device = 0; device < 3; ++device) {
    const std::vector<Trace::Span> &own = spans[device];
    ASSERT_EQ(own.size(), 3U);
    EXPECT_EQ(own[0].location, "a.py:1:1");
    EXPECT_EQ(own[1].name, "sum");
    EXPECT_EQ(own[1].stream, Stream::Node);
    EXPECT_EQ(own[1].bytes, 16);
    EXPECT_EQ(own[2].name, "kernel");
    // The events order them.
    EXPECT_LE(own[0].start + own[0].seconds, own[1].start + 1e-9);
    EXPECT_LE(own[1].start + own[1].seconds, own[2].start + 1e-9);
    EXPECT_THAT(memory[device], ElementsAre(40, 80));
  }
}

TEST_P(TimingTest, RefusesASiteThatTheManifestLacks) {
  EXPECT_THAT(failureOf([](const Step &step) {
                step.call(&ShardfitCalls::copy,
                          ShardfitCopy{packStream(Stream::Compute, 0)}, 0, 0);
              }),
              HasSubstr("there is no site 0"));
}

// A busy machine can only make these times longer.
TEST_P(TimingTest, ASlowLinkHoldsItsStream) {
  manifest.deviceCount = 2;
  manifest.groups = {{{1, 2}}};
  manifest.permutations = {{{{1, 2}}, {}, {{0, 1}, {1, 0}}}};
  manifest.deviceArenaBytes = 8;
  ShardfitBuffer arena{ShardfitDeviceArena, 0};
  ShardfitBuffer input =
      addArgument(countingTensor({4}), byDevice(1), MemoryKind::PinnedHost);
  ShardfitBuffer output = addResult(ElementType::I32, {4}, byDevice(1));
  options.linkRate = 800;
  options.isTraced = true;
  auto body = [&](const Step &step) {
    step.call(&ShardfitCalls::upload, ShardfitCopy{nodeStream, 8, input, arena},
              0, 0);
    step.call(&ShardfitCalls::allReduce,
              ShardfitCollective{nodeStream, 0, i32, 0, 2, arena, arena});
    step.call(&ShardfitCalls::permute,
              ShardfitPermute{nodeStream, 0, 8, arena, output});
  };
  if (GetParam() == Target::Cuda) {
    EXPECT_THAT(failureOf(body), HasSubstr("only the CPU target"));
    return;
  }
  for (const RunResult &result : {run(body), runOnRanks(2, body)}) {
    EXPECT_THAT(valuesOf(result.outputs[0]), ElementsAre(2, 4, 2, 4));
    ASSERT_EQ(result.trace.spans.size(), 6U);
    for (const Trace::Span &span : result.trace.spans)
      EXPECT_GT(span.seconds, 0.0099) << span.name;
  }
}
