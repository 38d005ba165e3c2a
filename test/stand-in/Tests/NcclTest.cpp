//===- NcclTest.cpp - Collectives and their misuse ------------------------===//

#include "Fixture.h"

#include <nccl.h>

#include <barrier>
#include <cmath>
#include <deque>

using namespace shardfit::standin;

namespace {

struct Rank : Device {
  using Device::Device;

  /// Polls a call to its end.
  static ncclResult_t settle(ncclResult_t status, ncclComm_t communicator) {
    while (status == ncclInProgress) {
      std::this_thread::yield();
      EXPECT_EQ(ncclCommGetAsyncError(communicator, &status), ncclSuccess);
    }
    return status;
  }

  ncclComm_t split(int color, int key) const {
    ncclComm_t child = nullptr;
    EXPECT_EQ(settle(ncclCommSplit(world, color, key, &child, nullptr), world),
              ncclSuccess);
    return child;
  }

  ncclResult_t allReduce(ncclComm_t communicator, CUstream on, size_t count = 1,
                         ncclDataType_t type = ncclFloat,
                         ncclRedOp_t reduction = ncclSum) const {
    return settle(
        ncclAllReduce(data(), data(), count, type, reduction, communicator, on),
        communicator);
  }

  float *data() const { return reinterpret_cast<float *>(buffer); }
  std::vector<float> values() const { return download<float>(buffer, 4); }

  ncclComm_t world = nullptr;
  /// Rank r starts with 10r + 1, 10r + 2, ...
  CUdeviceptr buffer = upload<float>({10.F * ordinal + 1, 10.F * ordinal + 2,
                                      10.F * ordinal + 3, 10.F * ordinal + 4});
};

/// Runs the phases on a thread for each rank, with a barrier between them.
void onRanks(int count,
             const std::vector<std::function<void(Rank &)>> &phases) {
  std::deque<Rank> ranks;
  for (int rank = 0; rank < count; ++rank)
    ranks.emplace_back(rank);
  ncclUniqueId id;
  ASSERT_EQ(ncclGetUniqueId(&id), ncclSuccess);
  std::barrier barrier(count);
  std::vector<std::jthread> threads;
  for (Rank &rank : ranks)
    threads.emplace_back([&] {
      rank.makeCurrent();
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      config.blocking = 0;
      ncclResult_t status =
          ncclCommInitRankConfig(&rank.world, count, id, rank.ordinal, &config);
      EXPECT_EQ(Rank::settle(status, rank.world), ncclSuccess);
      for (const auto &phase : phases) {
        barrier.arrive_and_wait();
        phase(rank);
      }
      EXPECT_EQ(ncclCommAbort(rank.world), ncclSuccess);
    });
}

/// Both ranks make the calls, and then neither stream may succeed.
void expectFailure(
    const std::string &report, const std::function<void(Rank &)> &calls,
    const std::function<void(Rank &)> &prepare = [](Rank &) {}) {
  expectReport(report, [&] {
    onRanks(2, {prepare, calls,
                [](Rank &rank) {
                  EXPECT_NE(Device::finish(rank.stream), CUDA_SUCCESS);
                },
                [](Rank &) {}});
  });
}

TEST(Nccl, ReduceScatterAndAllGatherInPlace) {
  for (const char *value : {"0", "1", "2"}) {
    ScopedVariable seed("SHARDFIT_STAND_IN_SEED", value);
    onRanks(4, {[](Rank &rank) {
              float *own = rank.data() + rank.ordinal;
              Rank::settle(ncclReduceScatter(rank.data(), own, 1, ncclFloat,
                                             ncclSum, rank.world, rank.stream),
                           rank.world);
              Rank::settle(ncclAllGather(own, rank.data(), 1, ncclFloat,
                                         rank.world, rank.stream),
                           rank.world);
              EXPECT_EQ(rank.values(), (std::vector<float>{64, 68, 72, 76}));
            }});
  }
}

TEST(Nccl, SplitOrdersRanksByKey) {
  onRanks(4, {[](Rank &rank) {
            EXPECT_EQ(rank.split(NCCL_SPLIT_NOCOLOR, 0), nullptr);
            ncclComm_t pair = rank.split(rank.ordinal % 2, -rank.ordinal);
            Rank::settle(ncclAllGather(rank.data(), rank.data() + 2, 1,
                                       ncclFloat, pair, rank.stream),
                         pair);
            EXPECT_EQ(rank.values()[2], 21 + rank.ordinal % 2 * 10);
          }});
}

TEST(Nccl, MaximumDropsNan) {
  onRanks(2, {[](Rank &rank) {
            rank.buffer = rank.upload<float>(
                {rank.ordinal ? NAN : 1, rank.ordinal ? 2 : NAN, 0, 0});
            EXPECT_EQ(
                rank.allReduce(rank.world, rank.stream, 2, ncclFloat, ncclMax),
                ncclSuccess);
            EXPECT_EQ(rank.values(), (std::vector<float>{1, 2, 0, 0}));
          }});
}

TEST(Nccl, GroupedSendsProgressTogether) {
  for (int count : {1, 3})
    onRanks(count, {[count](Rank &rank) {
              int previous = (rank.ordinal + count - 1) % count;
              ncclGroupStart();
              ncclSend(rank.data(), 1, ncclFloat, (rank.ordinal + 1) % count,
                       rank.world, rank.stream);
              ncclRecv(rank.data() + 1, 1, ncclFloat, previous, rank.world,
                       rank.stream);
              EXPECT_EQ(Rank::settle(ncclGroupEnd(), rank.world), ncclSuccess);
              EXPECT_EQ(rank.values()[1], 10 * previous + 1);
            }});
}

TEST(Nccl, AbortReleasesTheStream) {
  onRanks(2, {[](Rank &rank) {
            ncclComm_t child = rank.split(0, 0);
            if (rank.ordinal == 1)
              return;
            rank.allReduce(child, rank.stream);
            EXPECT_EQ(cuStreamQuery(rank.stream), CUDA_ERROR_NOT_READY);
            EXPECT_EQ(ncclCommAbort(child), ncclSuccess);
            EXPECT_CUDA(cuStreamQuery(rank.stream));
          }});
}

TEST(NcclMisuse, RanksDisagree) {
  expectFailure("ranks disagree", [](Rank &rank) {
    rank.allReduce(rank.world, rank.stream, 1 + rank.ordinal);
  });
  expectFailure("ncclAllReduce(1 x i32, sum)", [](Rank &rank) {
    rank.allReduce(rank.world, rank.stream, 1,
                   rank.ordinal ? ncclInt32 : ncclFloat);
  });
  expectFailure("ncclAllReduce(1 x f32, min)", [](Rank &rank) {
    rank.allReduce(rank.world, rank.stream, 1, ncclFloat,
                   rank.ordinal ? ncclMin : ncclSum);
  });
  expectFailure("calls ncclAllGather", [](Rank &rank) {
    if (rank.ordinal == 0)
      rank.allReduce(rank.world, rank.stream);
    else
      Rank::settle(ncclAllGather(rank.data(), rank.data() + 2, 1, ncclFloat,
                                 rank.world, rank.stream),
                   rank.world);
  });
}

TEST(NcclMisuse, OnlyOneRankCaptures) {
  expectFailure("all ranks must capture", [](Rank &rank) {
    if (rank.ordinal == 0) {
      rank.allReduce(rank.world, rank.stream);
      return;
    }
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    EXPECT_CUDA(
        cuStreamBeginCapture(rank.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    rank.allReduce(rank.world, rank.stream);
    EXPECT_CUDA(cuStreamEndCapture(rank.stream, &graph));
    EXPECT_CUDA(cuGraphInstantiate(&executable, graph, 0));
    cuGraphLaunch(executable, rank.stream);
  });
}

TEST(NcclMisuse, RanksLaunchInDifferentOrders) {
  expectFailure("different orders", [](Rank &rank) {
    ncclComm_t child = rank.split(0, 0);
    rank.allReduce(rank.ordinal ? child : rank.world, rank.stream);
  });
}

TEST(NcclMisuse, CommunicatorsOnUnorderedStreams) {
  ncclComm_t children[2];
  CUstream streams[2];
  auto prepare = [&](Rank &rank) {
    children[rank.ordinal] = rank.split(0, 0);
    streams[rank.ordinal] = rank.addStream();
  };
  auto calls = [&](Rank &rank) {
    rank.allReduce(children[rank.ordinal], streams[rank.ordinal]);
    Rank::settle(ncclAllGather(rank.data() + 1, rank.data() + 2, 1, ncclFloat,
                               rank.world, rank.stream),
                 rank.world);
  };
  {
    ScopedVariable implicit("NCCL_LAUNCH_ORDER_IMPLICIT", "1");
    onRanks(2, {prepare, calls,
                [](Rank &rank) { EXPECT_CUDA(Device::finish(rank.stream)); }});
  }
  expectFailure("unordered streams", calls, prepare);
}

TEST(NcclMisuse, UngroupedSendsDeadlock) {
  expectFailure("deadlock: these wait for each other", [](Rank &rank) {
    int peer = 1 - rank.ordinal;
    Rank::settle(
        ncclSend(rank.data(), 1, ncclFloat, peer, rank.world, rank.stream),
        rank.world);
    Rank::settle(
        ncclRecv(rank.data() + 1, 1, ncclFloat, peer, rank.world, rank.stream),
        rank.world);
  });
}

TEST(NcclMisuse, ARankNeverCalls) {
  expectReport("ncclAllReduce waits for device 1", [] {
    onRanks(2, {[](Rank &rank) {
              if (rank.ordinal == 1)
                return;
              ScopedVariable patience("SHARDFIT_STAND_IN_PATIENCE_SECONDS",
                                      "0");
              rank.allReduce(rank.world, rank.stream);
              EXPECT_EQ(cuStreamQuery(rank.stream), CUDA_ERROR_LAUNCH_TIMEOUT);
            }});
  });
}

TEST(NcclMisuse, BuffersOverlap) {
  expectFailure("not in place", [](Rank &rank) {
    ncclAllReduce(rank.data(), rank.data() + 1, 2, ncclFloat, ncclSum,
                  rank.world, rank.stream);
  });
}

TEST(NcclMisuse, StreamIsUsedBeforeThePoll) {
  expectFailure("before ncclCommGetAsyncError", [](Rank &rank) {
    ncclAllReduce(rank.data(), rank.data(), 1, ncclFloat, ncclSum, rank.world,
                  rank.stream);
  });
}

TEST(NcclMisuse, ABadTypeIsSurvivable) {
  expectReport("unsupported data type", [] {
    onRanks(1, {[](Rank &rank) {
              EXPECT_EQ(
                  rank.allReduce(rank.world, rank.stream, 1, ncclNumTypes),
                  ncclInvalidArgument);
              EXPECT_EQ(rank.allReduce(rank.world, rank.stream), ncclSuccess);
            }});
  });
}

} // namespace
