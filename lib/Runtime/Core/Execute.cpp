//===- Execute.cpp - Steps of a program on a back end ---------------------===//

#include "shardfit/Runtime/Core/Execute.h"

#include "shardfit/Runtime/Failure.h"

using namespace shardfit;
using namespace shardfit::runtime;

RunResult runtime::repeatSteps(Mesh &mesh, const TensorSource &inputs,
                               const RunOptions &options) {
  require(options.repeat >= 1, "a run needs at least one step");
  auto reportProgress = [&](int64_t stepsDone) {
    if (options.onProgress)
      options.onProgress(stepsDone, options.repeat);
  };
  reportProgress(0);
  std::vector<size_t> arguments = indicesOf(mesh.getManifest().arguments);
  std::vector<double> seconds;
  for (int64_t step = 1; step <= options.repeat; ++step) {
    mesh.scatter(arguments, inputs);
    seconds.push_back(mesh.step(options.isTraced && step == options.repeat));
    reportProgress(step);
  }
  RunResult result{.figures = mesh.countFigures(std::move(seconds))};
  if (options.isTraced)
    result.trace = mesh.gatherTrace();
  return result;
}

RunResult runtime::execute(Mesh &mesh, const TensorList &inputs,
                           const RunOptions &options) {
  RunResult result = repeatSteps(mesh, TensorsInMemory(inputs), options);
  result.outputs = mesh.gather(indicesOf(mesh.getManifest().results));
  return result;
}
