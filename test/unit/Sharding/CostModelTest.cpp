//===- CostModelTest.cpp - Bytes and seconds ------------------------------===//

#include "shardfit/Sharding/CostModel.h"

#include "RandomLayouts.h"

#include <gtest/gtest.h>

using namespace shardfit;
using namespace shardfit::test;
using enum Collective;

static constexpr int64_t gigabyte = 1'000'000'000;

TEST(CostModel, CountsReceivedBytes) {
  EXPECT_EQ(collectiveBytes(AllGather, 4, 100), 300);
  EXPECT_EQ(collectiveBytes(ReduceScatter, 4, 100), 75);
  EXPECT_EQ(collectiveBytes(AllToAll, 4, 100), 75);
  EXPECT_EQ(collectiveBytes(AllReduce, 4, 100), 150);
  EXPECT_EQ(collectiveBytes(AllReduce, 3, 4), 5);
  EXPECT_EQ(collectiveBytes(Permute, 4, 100), 100);
  EXPECT_EQ(collectiveBytes(AllReduce, 1, 100), 0);
}

TEST(CostModel, TellsNodesFromTheNetwork) {
  EXPECT_EQ(linkLevel(h100(), {}), LinkLevel::Node);
  EXPECT_EQ(linkLevel(h100(), {{4, 2}, {1, 4}}), LinkLevel::Node);
  EXPECT_EQ(linkLevel(h100(), {{64, 1}}), LinkLevel::Node);
  EXPECT_EQ(linkLevel(h100(), {{8, 2}}), LinkLevel::Network);
  EXPECT_EQ(linkLevel(h100(), {{1, 16}}), LinkLevel::Network);
}

TEST(CostModel, RingsUseThePortsOfAllMembersInANode) {
  Hardware hardware = withoutLatency(h100());
  auto rate = [&](Collective kind, const AxisList &group) {
    return double(collectiveBytes(kind, sizeOf(group), gigabyte)) /
           collectiveSeconds(hardware, kind, group, gigabyte);
  };
  EXPECT_DOUBLE_EQ(rate(AllReduce, {{1, 8}}), 370e9);
  EXPECT_DOUBLE_EQ(rate(AllReduce, {{8, 8}}), 50e9);
  EXPECT_DOUBLE_EQ(rate(AllReduce, {{4, 8}}), 100e9);
  EXPECT_DOUBLE_EQ(rate(AllReduce, {{1, 64}}), 370e9);
  EXPECT_DOUBLE_EQ(rate(AllToAll, {{1, 16}}), 50e9 * 15 / 8);
  EXPECT_DOUBLE_EQ(rate(Permute, {{1, 16}}), 50e9);
}

TEST(CostModel, LatencyGrowsWithEachDoubling) {
  EXPECT_DOUBLE_EQ(collectiveSeconds(h100(), AllGather, {{1, 2}}, 0), 13e-6);
  EXPECT_DOUBLE_EQ(collectiveSeconds(h100(), AllGather, {{1, 8}}, 0), 25e-6);
  EXPECT_DOUBLE_EQ(collectiveSeconds(h100(), AllGather, {{8, 8}}, 0), 43e-6);
}

TEST(CostModel, AnExchangeWaitsForItsBusiestSender) {
  ExchangeVolume volume{
      .received = 1, .sent = gigabyte, .peers = 7, .axes = {{1, 8}}};
  EXPECT_DOUBLE_EQ(exchangeSeconds(h100(), volume, 4), 25e-6 + 4 / 370.0);
  EXPECT_EQ(exchangeSeconds(h100(), {}, 4), 0);
}

TEST(CostModel, WorkIsBoundByMemoryOrArithmetic) {
  Hardware hardware = withoutLatency(h100());
  EXPECT_DOUBLE_EQ(kernelSeconds(hardware, 3350 * gigabyte, 1), 1);
  EXPECT_DOUBLE_EQ(kernelSeconds(hardware, 1, 54e12), 1);
  using enum ElementType;
  EXPECT_DOUBLE_EQ(matmulSeconds(hardware, 795e12, 1, BF16, false), 1);
  EXPECT_DOUBLE_EQ(matmulSeconds(hardware, 398e12, 1, F32, true), 1);
  EXPECT_DOUBLE_EQ(matmulSeconds(hardware, 54e12, 1, F32, false), 1);
  EXPECT_DOUBLE_EQ(matmulSeconds(hardware, 54e12, 1, F64, true), 1);
  EXPECT_DOUBLE_EQ(hostCopySeconds(hardware, 50 * gigabyte), 1 + 8e-6);
}
