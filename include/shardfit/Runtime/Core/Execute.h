//===- Execute.h - Steps of a program on a back end -------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_EXECUTE_H
#define SHARDFIT_RUNTIME_CORE_EXECUTE_H

#include "shardfit/Runtime/Core/Mesh.h"

namespace shardfit::runtime {

/// Runs each step from the same inputs, and leaves the results on the devices.
RunResult repeatSteps(Mesh &mesh, const TensorSource &inputs,
                      const RunOptions &options);

/// The same, and then gathers all results. The inputs match the manifest.
RunResult execute(Mesh &mesh, const TensorList &inputs,
                  const RunOptions &options);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_EXECUTE_H
