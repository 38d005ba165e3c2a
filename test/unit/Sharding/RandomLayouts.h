//===- RandomLayouts.h - Seeded inputs for property tests -------*- C++ -*-===//

#ifndef SHARDFIT_TEST_UNIT_SHARDING_RANDOMLAYOUTS_H
#define SHARDFIT_TEST_UNIT_SHARDING_RANDOMLAYOUTS_H

#include "shardfit/Sharding/Hardware.h"
#include "shardfit/Sharding/Layout.h"

#include <algorithm>
#include <random>
#include <string>

namespace shardfit::test {

/// The axes of a mesh with these sizes, major first.
inline AxisList meshOf(const Shape &sizes) {
  AxisList axes;
  int64_t stride = elementCount(sizes);
  for (int64_t size : sizes)
    axes.push_back({stride /= size, size});
  return axes;
}

inline Hardware h100() { return *findHardwarePreset("h100"); }

inline Hardware withoutLatency(Hardware hardware) {
  hardware.kernelLatencySeconds = hardware.linkLatencySeconds = 0;
  return hardware;
}

inline std::string describe(const AxisList &axes) {
  std::string text;
  for (Axis axis : axes)
    text += (text.empty() ? "" : " ") + std::to_string(axis.size) + "@" +
            std::to_string(axis.stride);
  return "{" + text + "}";
}

inline std::string describe(const Layout &layout) {
  std::string text;
  for (const AxisList &dim : layout.dims)
    text += describe(dim);
  return text + " " + std::string(toString(layout.reduction)) +
         describe(layout.unreduced);
}

/// Every index of an array of this shape, in row-major order.
inline std::vector<Shape> indicesOf(const Shape &shape) {
  std::vector<Shape> indices(elementCount(shape), shape);
  for (size_t flat = 0; flat < indices.size(); ++flat) {
    auto rest = static_cast<int64_t>(flat);
    for (size_t i = shape.size(); i-- > 0; rest /= shape[i])
      indices[flat][i] = rest % shape[i];
  }
  return indices;
}

inline int64_t flatten(const Shape &index, const Shape &shape) {
  int64_t flat = 0;
  for (size_t i = 0; i < shape.size(); ++i)
    flat = flat * shape[i] + index[i];
  return flat;
}

inline Shape operator+(Shape left, const Shape &right) {
  for (size_t i = 0; i < left.size(); ++i)
    left[i] += right[i];
  return left;
}

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine() % (most - least + 1));
  }

  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[engine() % choices.size()];
  }

  Layout layout(size_t rank, const AxisList &mesh, bool allowPartial) {
    Layout layout = Layout::replicated(rank);
    Reduction kind = oneOf({Reduction::Sum, Reduction::Sum, Reduction::Max});
    for (Axis axis : mesh) {
      size_t place = engine() % (rank + (allowPartial ? 2 : 1));
      if (place < rank) {
        AxisList &dim = layout.dims[place];
        dim.insert(dim.begin() + between(0, std::ssize(dim)), axis);
      } else if (place > rank) {
        layout.addUnreduced({axis}, kind);
      }
    }
    return layout;
  }

private:
  std::mt19937_64 engine;
};

} // namespace shardfit::test

#endif // SHARDFIT_TEST_UNIT_SHARDING_RANDOMLAYOUTS_H
