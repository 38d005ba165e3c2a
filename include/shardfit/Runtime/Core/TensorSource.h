//===- TensorSource.h - Where arguments come from ---------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_TENSORSOURCE_H
#define SHARDFIT_RUNTIME_CORE_TENSORSOURCE_H

#include "shardfit/Runtime/Core/BoxCopy.h"
#include "shardfit/Runtime/HostTensor.h"

namespace shardfit::runtime {

/// Whole tensors, of which a device asks for its own block. Thread-safe.
class TensorSource {
public:
  virtual ~TensorSource() = default;

  /// Carries out `box`, whose source is the whole of argument `index`.
  virtual void read(size_t index, const BoxCopy &box,
                    std::byte *target) const = 0;
  /// The whole argument if it is in memory, which can save a copy; else null.
  virtual const std::byte *findInMemory(size_t index) const { return nullptr; }
};

/// Tensors that the caller keeps in memory.
class TensorsInMemory : public TensorSource {
public:
  explicit TensorsInMemory(std::vector<const std::byte *> data)
      : data(std::move(data)) {}
  explicit TensorsInMemory(const TensorList &tensors) {
    for (const HostTensor &tensor : tensors)
      data.push_back(tensor.data.data());
  }

  void read(size_t index, const BoxCopy &box,
            std::byte *target) const override {
    box.apply(data[index], target, 0, box.runCount());
  }
  const std::byte *findInMemory(size_t index) const override {
    return data[index];
  }

private:
  std::vector<const std::byte *> data;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_TENSORSOURCE_H
