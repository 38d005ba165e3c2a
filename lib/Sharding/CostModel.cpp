//===- CostModel.cpp - Bytes and seconds of each kind of work -------------===//

#include "shardfit/Sharding/CostModel.h"

#include <algorithm>
#include <cmath>

using namespace shardfit;

/// Copies of boxes reach about half the rate of a plain kernel.
static constexpr double boxCopySlowdown = 2;

static double secondsAt(double rate, int64_t amount) {
  return static_cast<double>(amount) / rate;
}

/// floor(amount * (n - 1) / n), without overflow.
static int64_t allButOneShare(int64_t amount, int64_t n) {
  return amount - (amount + n - 1) / n;
}

int64_t shardfit::collectiveBytes(Collective kind, int64_t groupSize,
                                  int64_t operandBytes) {
  if (groupSize == 1)
    return 0;
  switch (kind) {
  case Collective::AllGather:
    return operandBytes * (groupSize - 1);
  case Collective::ReduceScatter:
  case Collective::AllToAll:
    return allButOneShare(operandBytes, groupSize);
  case Collective::AllReduce:
    return allButOneShare(2 * operandBytes, groupSize);
  case Collective::Permute:
    break;
  }
  return operandBytes;
}

/// How many devices of a group share a node. Nodes hold consecutive positions.
static int64_t membersInNode(const Hardware &hardware, const AxisList &group) {
  int64_t members = 1;
  for (Axis axis : group)
    members *= std::clamp<int64_t>(hardware.devicesPerNode / axis.stride, 1,
                                   axis.size);
  return members;
}

LinkLevel shardfit::linkLevel(const Hardware &hardware, const AxisList &group) {
  bool crosses = std::ranges::any_of(group, [&](Axis axis) {
    return axis.size > 1 && axis.stride * axis.size > hardware.devicesPerNode;
  });
  return crosses ? LinkLevel::Network : LinkLevel::Node;
}

static double latency(const Hardware &hardware, LinkLevel level,
                      int64_t devices) {
  double factor = level == LinkLevel::Node ? 1 : hardware.networkLatencyFactor;
  return hardware.kernelLatencySeconds +
         hardware.linkLatencySeconds * factor *
             std::log2(static_cast<double>(devices));
}

/// The rate of traffic that crosses nodes on `ports` network ports at once.
static double rateOver(const Hardware &hardware, LinkLevel level,
                       double ports) {
  if (level == LinkLevel::Node)
    return hardware.linkBytesPerSecond;
  return std::min(hardware.linkBytesPerSecond,
                  hardware.networkBytesPerSecond * ports);
}

double shardfit::leastTransferSeconds(const Hardware &hardware, int64_t sources,
                                      int64_t bytes) {
  return latency(hardware, LinkLevel::Node, sources) +
         secondsAt(hardware.linkBytesPerSecond, bytes);
}

double shardfit::collectiveSeconds(const Hardware &hardware, Collective kind,
                                   const AxisList &group,
                                   int64_t operandBytes) {
  int64_t size = sizeOf(group);
  if (size == 1)
    return hardware.kernelLatencySeconds;
  LinkLevel level = linkLevel(hardware, group);
  int64_t neighbours = membersInNode(hardware, group);

  // A ring leaves each node once, on the ports of all its members there.
  auto ports = static_cast<double>(neighbours);
  if (kind == Collective::Permute)
    ports = 1;
  else if (kind == Collective::AllToAll && neighbours < size)
    ports =
        static_cast<double>(size - 1) / static_cast<double>(size - neighbours);

  return latency(hardware, level, kind == Collective::Permute ? 2 : size) +
         secondsAt(rateOver(hardware, level, ports),
                   collectiveBytes(kind, size, operandBytes));
}

double shardfit::exchangeSeconds(const Hardware &hardware,
                                 const ExchangeVolume &volume,
                                 int64_t elementBytes) {
  int launches = (volume.kept > 0 ? 1 : 0) + (volume.staged > 0 ? 2 : 0);
  int64_t copiedBytes = (volume.kept + volume.staged) * elementBytes;
  double seconds = launches * hardware.kernelLatencySeconds +
                   boxCopySlowdown * secondsAt(hardware.memoryBytesPerSecond,
                                               2 * copiedBytes);
  if (volume.peers == 0)
    return seconds;
  LinkLevel level = linkLevel(hardware, volume.axes);
  return seconds + latency(hardware, level, volume.peers + 1) +
         secondsAt(rateOver(hardware, level, 1),
                   std::max(volume.received, volume.sent) * elementBytes);
}

double shardfit::hostCopySeconds(const Hardware &hardware, int64_t bytes) {
  return hardware.hostLinkLatencySeconds +
         secondsAt(hardware.hostLinkBytesPerSecond, bytes);
}

double shardfit::hostComputeSeconds(const Hardware &hardware, int64_t bytes,
                                    double flops) {
  return hardware.hostLinkLatencySeconds +
         std::max(secondsAt(hardware.hostMemoryBytesPerSecond, bytes),
                  flops / hardware.hostFlopsPerSecond);
}

static double roofline(const Hardware &hardware, int64_t bytes, double flops,
                       double flopsPerSecond) {
  return hardware.kernelLatencySeconds +
         std::max(secondsAt(hardware.memoryBytesPerSecond, bytes),
                  flops / flopsPerSecond);
}

double shardfit::kernelSeconds(const Hardware &hardware, int64_t bytes,
                               double flops) {
  return roofline(hardware, bytes, flops, hardware.f32FlopsPerSecond);
}

double shardfit::kernelSeconds(const Hardware &hardware,
                               const KernelWork &work) {
  auto unlessLeftOut = [](double amount, double rate) {
    return rate > 0 ? amount / rate : 0;
  };
  return kernelSeconds(hardware, work.bytes, work.flops) +
         unlessLeftOut(work.vectorOps, hardware.vectorOpsPerSecond) +
         unlessLeftOut(work.scalarOps, hardware.scalarOpsPerSecond) +
         unlessLeftOut(static_cast<double>(work.transposedBytes),
                       hardware.transposedBytesPerSecond);
}

double shardfit::fftSeconds(const Hardware &hardware, int64_t bytes,
                            double flops) {
  return roofline(hardware, bytes, flops,
                  hardware.fftFlopsPerSecond > 0 ? hardware.fftFlopsPerSecond
                                                 : hardware.f32FlopsPerSecond);
}

double shardfit::matmulSeconds(const Hardware &hardware, double flops,
                               int64_t bytes, ElementType type,
                               bool allowTf32) {
  double rate = hardware.f32FlopsPerSecond;
  if (type == ElementType::F16 || type == ElementType::BF16)
    rate = hardware.halfFlopsPerSecond;
  else if (allowTf32 && (type == ElementType::F32 || type == ElementType::C64))
    rate = hardware.tf32FlopsPerSecond;
  return roofline(hardware, bytes, flops, rate);
}
