//===- Shards.h - Between whole tensors and their shards --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_SHARDS_H
#define SHARDFIT_LIB_RUNTIME_CORE_SHARDS_H

#include "shardfit/Runtime/Core/Device.h"
#include "shardfit/Runtime/HostTensor.h"

namespace shardfit::runtime {

/// Fills the shard of the device at `position`, and waits. Padding is zero, and
/// so are all terms but the first of an unreduced tensor.
void scatterShard(const TensorInfo &info, const HostTensor &whole,
                  Device &device, int64_t position, std::byte *shard);

/// Puts a result together from its shards.
class ResultAssembler {
public:
  explicit ResultAssembler(const TensorInfo &info);

  /// Every device calls this, perhaps at the same time. Of the devices that
  /// hold a block, the first gives it.
  void gatherShard(Device &device, int64_t position, const std::byte *shard);
  HostTensor finish() &&;

private:
  const TensorInfo &info;
  /// One for each rank along the unreduced axes.
  TensorList terms;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CORE_SHARDS_H
