//===- CollectiveTest.cpp - Moving data between devices -------------------===//

#include "BackendTest.h"

using namespace shardfit;
using namespace shardfit::runtime::test;
using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {
SHARDFIT_TEST_ON_EACH_BACKEND(CollectiveTest);

constexpr auto i32 = static_cast<int64_t>(I32);
/// Several chunks of the CPU back end, and a rest.
constexpr int64_t pieceElements = 70'001;
constexpr Axis x{4, 2}, y{2, 2}, z{1, 2};
} // namespace

TEST_P(CollectiveTest, AllGathersInTheOrderOfTheGroup) {
  manifest.deviceCount = 8;
  manifest.groups = {{z, x}};
  Shape shape{8 * pieceElements};
  ShardfitBuffer input = addArgument(countingTensor(shape), {{{y, z, x}}});
  ShardfitBuffer output =
      addResult(I32, {4, 8 * pieceElements}, {{{z, x}, {y}}});
  RunResult result = run([&](const Step &step) {
    step.call(&ShardfitCalls::allGather,
              ShardfitCollective{nodeStream, 0, i32, 0, pieceElements, input,
                                 output});
  });
  // Each row comes from other devices.
  std::vector<std::byte> expected;
  for (int row = 0; row < 4; ++row)
    expected.insert(expected.end(), inputs[0].data.begin(),
                    inputs[0].data.end());
  EXPECT_TRUE(result.outputs[0].data == expected);
  EXPECT_EQ(result.figures.collectiveBytes, 3 * pieceElements * 4);
}

TEST_P(CollectiveTest, ReduceScattersAndAllReducesInPlace) {
  manifest.deviceCount = 3;
  AxisList mesh = {{1, 3}};
  manifest.groups = {mesh};
  constexpr int64_t count = 3 * pieceElements;
  ShardfitBuffer terms = addArgument(countingTensor({3, count}), byDevice(2));
  ShardfitBuffer scattered = addResult(I32, {count}, byDevice(1));
  ShardfitBuffer sums = addResult(I32, {3, count}, byDevice(2));
  manifest.results[1].reusesArgument = 0;
  RunResult result = run([&](const Step &step) {
    step.call(&ShardfitCalls::reduceScatter,
              ShardfitCollective{nodeStream, 0, i32, 0, pieceElements, terms,
                                 scattered});
    step.order(nodeStream, networkStream);
    step.call(&ShardfitCalls::allReduce,
              ShardfitCollective{networkStream, 0, i32, 0, count, terms, sums});
  });
  std::vector<double> expected(3 * count);
  for (int64_t i = 0; i < 3 * count; ++i)
    expected[i] = 3 * (i % count + count);
  EXPECT_TRUE(valuesOf(result.outputs[1]) == expected);
  expected.resize(count);
  EXPECT_TRUE(valuesOf(result.outputs[0]) == expected);
  EXPECT_EQ(result.figures.collectiveBytes,
            count * 4 * 2 / 3 + count * 4 * 4 / 3);
}

// Between processes, the long one takes several rounds of staging, and the
// short one leaves a member with no piece.
TEST_P(CollectiveTest, SumsFloatsInTheOrderOfTheGroup) {
  manifest.deviceCount = 3;
  manifest.groups = {{{1, 3}}};
  for (int64_t count : {2, 600'001}) {
    manifest.arguments = manifest.results = {};
    inputs.clear();
    // 1e8 + 1 - 1e8 is 0 in f32, and 1 if the outer terms meet first.
    std::vector<double> terms(count, 1e8);
    terms.resize(2 * count, 1);
    terms.resize(3 * count, -1e8);
    for (int64_t i = 1; i < count; i += 2)
      terms[count + i] = static_cast<double>(8 * i);
    ShardfitBuffer input =
        addArgument(tensorOf(F32, {3, count}, terms), byDevice(2));
    ShardfitBuffer output = addResult(F32, {3, count}, byDevice(2));
    std::vector<double> sums = valuesOf(
        run([&](const Step &step) {
          step.call(&ShardfitCalls::allReduce,
                    ShardfitCollective{nodeStream, 0, static_cast<int64_t>(F32),
                                       0, count, input, output});
        }).outputs[0]);
    for (int64_t i = 0; i < 3 * count; ++i)
      ASSERT_EQ(sums[i], i % count % 2 * 8 * (i % count)) << i;
  }
}

TEST_P(CollectiveTest, ReducesEachTypeInEachWay) {
  manifest.deviceCount = 3;
  manifest.groups = {{{1, 3}}};
  struct Case {
    ElementType type;
    Reduction reduction;
    double expected;
  };
  std::vector<Case> cases;
  for (ElementType type : {I8, I32, I64, U8, U32, U64, F16, BF16, F32, F64}) {
    cases.insert(cases.end(),
                 {{type, Reduction::Sum, 10}, {type, Reduction::Product, 30}});
    if (runtime::isInteger(type))
      cases.insert(cases.end(),
                   {{type, Reduction::Min, 2}, {type, Reduction::Max, 5}});
  }
  std::vector<ShardfitCollective> calls;
  for (const Case &test : cases)
    calls.push_back(
        {nodeStream, 0, static_cast<int64_t>(test.type),
         static_cast<int64_t>(test.reduction), 1,
         addArgument(tensorOf(test.type, {3}, {3, 5, 2}), byDevice(1))});
  for (size_t i = 0; i < cases.size(); ++i)
    calls[i].target = addResult(cases[i].type, {3}, byDevice(1));
  RunResult result = run([&](const Step &step) {
    for (const ShardfitCollective &call : calls)
      step.call(&ShardfitCalls::allReduce, call);
  });
  for (size_t i = 0; i < cases.size(); ++i)
    EXPECT_THAT(valuesOf(result.outputs[i]), testing::Each(cases[i].expected))
        << toString(cases[i].type) << " " << toString(cases[i].reduction);
}

TEST_P(CollectiveTest, AllToAllTransposes) {
  manifest.deviceCount = 8;
  manifest.groups = {{z, y}};
  Shape shape{4, 4, 3};
  ShardfitBuffer input = addArgument(countingTensor(shape), {{{z, y}, {}, {}}});
  ShardfitBuffer output = addResult(I32, shape, {{{}, {z, y}, {}}});
  RunResult result = run([&](const Step &step) {
    step.call(&ShardfitCalls::allToAll,
              ShardfitCollective{nodeStream, 0, i32, 0, 3, input, output});
  });
  EXPECT_EQ(result.outputs[0], inputs[0]);
  EXPECT_EQ(result.figures.collectiveBytes, 3 * 3 * 4);
}

TEST_P(CollectiveTest, GroupsOfOneCopy) {
  manifest.deviceCount = 2;
  manifest.groups = {{}};
  std::array functions = {&ShardfitCalls::allGather,
                          &ShardfitCalls::reduceScatter,
                          &ShardfitCalls::allReduce, &ShardfitCalls::allToAll};
  ShardfitBuffer input = addArgument(countingTensor({6}), byDevice(1));
  std::array<ShardfitBuffer, 4> outputs;
  for (ShardfitBuffer &output : outputs)
    output = addResult(I32, {6}, byDevice(1));
  RunResult result = run([&](const Step &step) {
    for (size_t i = 0; i < functions.size(); ++i)
      for (int64_t count : {0, 3})
        step.call(functions[i], ShardfitCollective{nodeStream, 0, i32, 0, count,
                                                   input, outputs[i]});
  });
  EXPECT_THAT(result.outputs, testing::Each(inputs[0]));
  EXPECT_EQ(result.figures.collectiveBytes, 0);
}

TEST_P(CollectiveTest, PermutesAxes) {
  manifest.deviceCount = 8;
  manifest.permutations = {{{x, y, z}, {y, z, x}}};
  Shape shape{8 * pieceElements};
  ShardfitBuffer input = addArgument(countingTensor(shape), {{{x, y, z}}});
  ShardfitBuffer output = addResult(I32, shape, {{{y, z, x}}});
  RunResult result = run([&](const Step &step) {
    step.call(&ShardfitCalls::permute,
              ShardfitPermute{nodeStream, 0, pieceElements * 4, input, output});
  });
  EXPECT_TRUE(result.outputs[0] == inputs[0]);
  EXPECT_EQ(result.figures.collectiveBytes, pieceElements * 4);
}

TEST_P(CollectiveTest, PermutesPairsAndZeroesTheRest) {
  manifest.deviceCount = 8;
  manifest.permutations = {{{y, z}, {}, {{0, 1}, {1, 2}, {3, 3}}}};
  ShardfitBuffer input = addArgument(countingTensor({8}, 1), byDevice(1));
  ShardfitBuffer output = addResult(I32, {8}, byDevice(1));
  addKernel(1);
  RunResult result = run([&](const Step &step) {
    step.add(input, output, 99);
    step.call(&ShardfitCalls::permute,
              ShardfitPermute{computeStream, 0, 4, input, output});
  });
  EXPECT_THAT(valuesOf(result.outputs[0]), ElementsAre(0, 1, 2, 4, 0, 5, 6, 8));
}

TEST_P(CollectiveTest, ExchangesBetweenAnyTwoLayouts) {
  manifest.deviceCount = 8;
  Shape shape{5, 6, 7};
  std::vector<Layout> layouts = {{{{x, y, z}, {}, {}}},
                                 {{{}, {}, {z, x, y}}},
                                 {{{z}, {x}, {y}}},
                                 {{{}, {y}, {}}},
                                 Layout::replicated(3)};
  std::vector<ShardfitBuffer> sources;
  for (const Layout &layout : layouts)
    sources.push_back(addArgument(countingTensor(shape), layout));
  std::vector<ShardfitExchange> calls;
  for (size_t from = 0; from < layouts.size(); ++from) {
    for (const Layout &to : layouts) {
      Exchange exchange = Exchange::between(shape, layouts[from], to);
      manifest.exchanges.push_back({exchange, 4});
      // Neighbors run on different streams, so too much staging is a race.
      calls.push_back({calls.size() % 2 == 0 ? nodeStream : networkStream,
                       std::ssize(calls),
                       sources[from],
                       addResult(I32, shape, to),
                       {ShardfitDeviceArena, manifest.deviceArenaBytes}});
      manifest.deviceArenaBytes += measureExchange(exchange).staged * 4;
    }
  }
  RunResult result = run([&](const Step &step) {
    for (const ShardfitExchange &call : calls)
      step.call(&ShardfitCalls::exchange, call);
  });
  EXPECT_THAT(result.outputs, testing::Each(inputs[0]));
}

TEST_P(CollectiveTest, ExchangesHalos) {
  manifest.deviceCount = 3;
  AxisList mesh = {{1, 3}};
  Exchange halos{{{2, {}, {}, 0, 0, 2}, {8, mesh, mesh, 0, 2, 4}}};
  manifest.exchanges = {{halos, 4}};
  manifest.deviceArenaBytes = measureExchange(halos).staged * 4;
  ShardfitBuffer input = addArgument(countingTensor({2, 8}), {{{}, mesh}});
  ShardfitBuffer output = addResult(I32, {2, 12}, {{{}, mesh}});
  RunResult result = run([&](const Step &step) {
    step.call(&ShardfitCalls::exchange,
              ShardfitExchange{nodeStream, 0, input, output, {}});
  });
  EXPECT_THAT(valuesOf(result.outputs[0]),
              ElementsAre(0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7, 8, 9, 10, 11, 10,
                          11, 12, 13, 12, 13, 14, 15));
  EXPECT_EQ(result.figures.collectiveBytes, 2 * 2 * 4);
}

TEST_P(CollectiveTest, ComputesWhileACollectiveWaits) {
  manifest.deviceCount = 2;
  manifest.groups = {{{1, 2}}};
  ShardfitBuffer shared = addArgument(countingTensor({2}), byDevice(1));
  ShardfitBuffer own = addArgument(countingTensor({2}), byDevice(1));
  addKernel(1);
  if (GetParam() == Target::Cuda)
    GTEST_SKIP() << "CUDA allows overlap, but does not promise it";
  // Device 1 joins only after device 0 has computed past the collective.
  std::atomic<bool> hasComputed = false;
  run([&](const Step &step) {
    if (step.position() == 1)
      hasComputed.wait(false);
    step.call(&ShardfitCalls::allReduce,
              ShardfitCollective{nodeStream, 0, i32, 0, 1, shared, shared});
    step.add(own, own, 4);
    EXPECT_EQ(step.call(&ShardfitCalls::readBack,
                        ShardfitReadBack{computeStream, i32, own}),
              4 + step.position());
    hasComputed = true;
    hasComputed.notify_one();
  });
}

TEST_P(CollectiveTest, RefusesWhatNcclCannotReduce) {
  manifest.groups = {{}};
  ShardfitBuffer value = addArgument(tensorOf(F32, {1}, {1}), byDevice(1));
  EXPECT_THAT(failureOf([&](const Step &step) {
                step.call(
                    &ShardfitCalls::allReduce,
                    ShardfitCollective{nodeStream, 0, static_cast<int64_t>(F32),
                                       static_cast<int64_t>(Reduction::Max), 1,
                                       value, value});
              }),
              HasSubstr("cannot reduce f32 by max"));
}

TEST_P(CollectiveTest, ReportsRanksThatDisagree) {
  manifest.deviceCount = 2;
  manifest.groups = {{{1, 2}}};
  ShardfitBuffer value = addArgument(countingTensor({4}), byDevice(1));
  EXPECT_THAT(failureOf([&](const Step &step) {
                step.call(&ShardfitCalls::allReduce,
                          ShardfitCollective{nodeStream, 0, i32, 0,
                                             1 + step.position(), value,
                                             value});
              }),
              HasSubstr(GetParam() == Target::Cpu ? "disagree" : "cannot"));
}

TEST_P(CollectiveTest, ReportsARankThatNeverJoins) {
  manifest.deviceCount = 3;
  manifest.groups = {{{1, 3}}};
  ShardfitBuffer value = addArgument(countingTensor({3}), byDevice(1));
  options.deadlineSeconds = 2;
  EXPECT_THAT(
      failureOf([&](const Step &step) {
        if (step.position() != 1)
          step.call(&ShardfitCalls::allReduce,
                    ShardfitCollective{nodeStream, 0, i32, 0, 1, value, value});
      }),
      HasSubstr(GetParam() == Target::Cpu ? "will never join" : "device "));
}
