//===- Formats.h - The tensor file formats ----------------------*- C++ -*-===//
//
// Decoders throw a Failure, and allocate no more than the bytes can back.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_LIB_RUNTIME_TENSORIO_FORMATS_H
#define SHARDFIT_LIB_RUNTIME_TENSORIO_FORMATS_H

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/HostTensor.h"

#include <functional>
#include <map>
#include <string_view>

namespace shardfit::runtime {

using NamedTensors = std::vector<std::pair<std::string, HostTensor>>;

/// The name of a collection's tensor, as `numpy.savez` gives it.
inline std::string tensorName(size_t index) {
  return "arr_" + std::to_string(index);
}

inline std::string_view asChars(const std::vector<std::byte> &bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

/// Puts `arr_0`, `arr_1`, ... in order, and refuses other names.
template <typename Tensor>
std::vector<Tensor>
sortByName(std::vector<std::pair<std::string, Tensor>> named) {
  std::map<std::string, size_t> unclaimed;
  for (size_t i = 0; i < named.size(); ++i)
    unclaimed.emplace(tensorName(i), i);
  std::vector<Tensor> tensors(named.size());
  for (auto &[name, tensor] : named) {
    auto place = unclaimed.extract(name);
    require(!place.empty(), "unexpected tensor '", name,
            "': the names must be arr_0, arr_1, ... with no gap or repeat");
    tensors[place.mapped()] = std::move(tensor);
  }
  return tensors;
}

/// Checks that `bytes` is exactly what the type and shape need.
void checkDataSize(ElementType type, const Shape &shape, int64_t bytes);
/// Checks that `data` is exactly what the type and shape need.
HostTensor makeTensor(ElementType type, const Shape &shape,
                      std::string_view data);

bool isNpy(std::string_view bytes);
HostTensor decodeNpy(std::string_view bytes);
std::string encodeNpy(const HostTensor &tensor);

bool isZip(std::string_view bytes);
void forEachZipMember(
    std::string_view archive,
    const std::function<void(std::string_view name, std::string_view contents)>
        &visit);

/// Stores members uncompressed.
class ZipWriter {
public:
  void add(std::string_view name, std::string_view contents);
  std::string finish() &&;

private:
  std::string archive, directory;
  uint64_t memberCount = 0;
};

bool isSafetensors(std::string_view bytes);
NamedTensors decodeSafetensors(std::string_view bytes);
/// Where a tensor's data lies in the file.
struct SafetensorsEntry {
  ElementType elementType;
  Shape shape;
  int64_t offset;
};
/// `start` is as much of the file as holds the header.
std::vector<std::pair<std::string, SafetensorsEntry>>
decodeSafetensorsHeader(std::string_view start, int64_t fileBytes);
/// Also sets the offsets.
std::string encodeSafetensorsHeader(std::vector<SafetensorsEntry> &entries);
std::string encodeSafetensors(const TensorList &tensors);
/// Throws if the format lacks the type.
std::string_view safetensorsName(ElementType type);

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_TENSORIO_FORMATS_H
