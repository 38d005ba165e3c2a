//===- StepChain.h - Steps that continue from each other --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CAPI_STEPCHAIN_H
#define SHARDFIT_LIB_RUNTIME_CAPI_STEPCHAIN_H

#include "shardfit/Runtime/Core/Mesh.h"

#include <map>

namespace shardfit::runtime {

/// Knows which arguments and results of a mesh hold values, and carries results
/// into the arguments of the next step. Indices are in range.
class StepChain {
public:
  explicit StepChain(Mesh &mesh);

  void setArgument(size_t argument, const std::byte *data);
  void feed(std::optional<size_t> result, size_t argument);
  void step();
  HostTensor readResult(size_t result);
  RunFigures countFigures();

private:
  /// The result that each argument takes.
  using Feeds = std::map<size_t, size_t>;

  void useDevices(const std::function<void()> &work);
  void scatter(size_t argument, const std::byte *data);
  void noteOverwritten(size_t argument);
  void applyDueFeeds();

  Mesh &mesh;
  const Manifest &manifest;
  Feeds feeds;
  /// Those of the latest step. They wait, as they may overwrite its results.
  Feeds dueFeeds;
  std::vector<bool> hasArgument, hasResult;
  std::optional<double> stepSeconds;
  /// The first failure of a device.
  Status health = ok();
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CAPI_STEPCHAIN_H
