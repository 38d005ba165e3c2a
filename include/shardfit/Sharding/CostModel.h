//===- CostModel.h - Bytes and seconds of each kind of work -----*- C++ -*-===//

#ifndef SHARDFIT_SHARDING_COSTMODEL_H
#define SHARDFIT_SHARDING_COSTMODEL_H

#include "shardfit/Sharding/Exchange.h"
#include "shardfit/Sharding/Hardware.h"

namespace shardfit {

enum class Collective : uint8_t {
  AllGather,
  ReduceScatter,
  AllReduce,
  AllToAll,
  Permute,
};

enum class LinkLevel : uint8_t { Node, Network };

/// The bytes that a device receives, rounded down, given the size of its
/// operand.
int64_t collectiveBytes(Collective kind, int64_t groupSize,
                        int64_t operandBytes);

/// The slowest link that the group crosses.
LinkLevel linkLevel(const Hardware &hardware, const AxisList &group);

/// The least time in which a device hears from `sources` devices, itself
/// included, and receives `bytes`, over any link and by any steps.
double leastTransferSeconds(const Hardware &hardware, int64_t sources,
                            int64_t bytes);

/// Of the NCCL call alone, without any packing around it.
double collectiveSeconds(const Hardware &hardware, Collective kind,
                         const AxisList &group, int64_t operandBytes);
/// With its packing, unpacking and local copy.
double exchangeSeconds(const Hardware &hardware, const ExchangeVolume &volume,
                       int64_t elementBytes);
double hostCopySeconds(const Hardware &hardware, int64_t bytes);
/// Work that the host's CPU does.
double hostComputeSeconds(const Hardware &hardware, int64_t bytes,
                          double flops);
/// A generated kernel that reads and writes `bytes` of device memory.
double kernelSeconds(const Hardware &hardware, int64_t bytes, double flops = 0);
/// What a generated kernel does. `flops` are those of a product or convolution.
struct KernelWork {
  int64_t bytes = 0;
  double flops = 0;
  double vectorOps = 0, scalarOps = 0;
  /// Read across the rows.
  int64_t transposedBytes = 0;
};
double kernelSeconds(const Hardware &hardware, const KernelWork &work);
double fftSeconds(const Hardware &hardware, int64_t bytes, double flops);
double matmulSeconds(const Hardware &hardware, double flops, int64_t bytes,
                     ElementType type, bool allowTf32);

} // namespace shardfit

#endif // SHARDFIT_SHARDING_COSTMODEL_H
