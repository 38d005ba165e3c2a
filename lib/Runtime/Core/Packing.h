//===- Packing.h - Values in messages between processes ---------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_PACKING_H
#define SHARDFIT_LIB_RUNTIME_CORE_PACKING_H

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Scalars.h"

namespace shardfit::runtime {

/// All ranks run the same artifact, so they lay out numbers alike.
struct Packer {
  template <typename... Values>
  void operator()(const Values &...values) {
    (add(values), ...);
  }

  std::string bytes;

private:
  void add(const std::string &text) {
    add(text.size());
    bytes += text;
  }
  template <typename Scalar>
  void add(Scalar value) {
    static_assert(std::is_scalar_v<Scalar>);
    bytes.append(reinterpret_cast<const char *>(&value), sizeof(value));
  }
};

class Unpacker {
public:
  explicit Unpacker(std::string_view bytes) : rest(bytes) {}

  template <typename... Values>
  void operator()(Values &...values) {
    (read(values), ...);
  }
  bool isDone() const { return rest.empty(); }

private:
  std::string_view take(size_t count) {
    require(count <= rest.size(), "a message from another rank is cut off");
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }
  void read(std::string &text) {
    size_t size = 0;
    read(size);
    text = take(size);
  }
  template <typename Scalar>
  void read(Scalar &value) {
    value = loadScalar<Scalar>(take(sizeof(value)).data());
  }

  std::string_view rest;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CORE_PACKING_H
