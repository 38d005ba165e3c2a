//===- TensorIO.h - Tensor files --------------------------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_TENSORIO_H
#define SHARDFIT_RUNTIME_TENSORIO_H

#include "shardfit/Runtime/HostTensor.h"

namespace shardfit {

/// Reads `.npz`, `.npy` or `.safetensors`, told apart by their contents. The
/// tensors of a collection are named `arr_0`, `arr_1`, ...
Result<TensorList> readTensors(const std::string &path);

/// Writes atomically, as `.npy` or `.safetensors` if the path ends so, and
/// otherwise as `.npz`.
Status writeTensors(const std::string &path, const TensorList &tensors);

/// The bytes that `writeTensors` would write.
Result<std::string> encodeTensors(const std::string &path,
                                  const TensorList &tensors);

bool namesSafetensors(const std::string &path);

/// Whether the format that `writeTensors` would pick can hold these types.
Status checkTensorFormat(const std::string &path,
                         const std::vector<ElementType> &types);

} // namespace shardfit

#endif // SHARDFIT_RUNTIME_TENSORIO_H
