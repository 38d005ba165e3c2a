//===- TensorIO.cpp - Tensor files ----------------------------------------===//

#include "shardfit/Runtime/TensorIO.h"

#include "Formats.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Support/Files.h"

#include <map>

using namespace shardfit;
using namespace shardfit::runtime;

static constexpr std::string_view npySuffix = ".npy";
static constexpr std::string_view safetensorsSuffix = ".safetensors";

HostTensor runtime::makeTensor(ElementType type, const Shape &shape,
                               std::string_view data) {
  std::optional<int64_t> bytes = checkedByteSize(type, shape);
  if (!bytes)
    fail("the shape of ", formatTensorType(type, shape), " is impossible");
  require(*bytes == std::ssize(data), "a ", formatTensorType(type, shape),
          " takes ", *bytes, " bytes, but the file has ", data.size());
  const auto *begin = reinterpret_cast<const std::byte *>(data.data());
  HostTensor tensor{type, shape, {begin, begin + data.size()}};
  // Kernels rely on a truth value being 0 or 1.
  if (type == ElementType::I1)
    for (std::byte &value : tensor.data)
      value = value == std::byte{0} ? std::byte{0} : std::byte{1};
  return tensor;
}

static NamedTensors decodeNpz(std::string_view bytes) {
  NamedTensors tensors;
  forEachZipMember(bytes, [&](std::string_view name, std::string_view member) {
    if (name.ends_with(npySuffix))
      name.remove_suffix(npySuffix.size());
    tensors.emplace_back(name,
                         unwrap(catchFailure([&] { return decodeNpy(member); },
                                             concat(name, ": "))));
  });
  return tensors;
}

static TensorList sortByName(NamedTensors named) {
  std::map<std::string, size_t> unclaimed;
  for (size_t i = 0; i < named.size(); ++i)
    unclaimed.emplace(tensorName(i), i);
  TensorList tensors(named.size());
  for (auto &[name, tensor] : named) {
    auto place = unclaimed.extract(name);
    require(!place.empty(), "unexpected tensor '", name,
            "': the names must be arr_0, arr_1, ... with no gap or repeat");
    tensors[place.mapped()] = std::move(tensor);
  }
  return tensors;
}

static TensorList decode(std::string_view bytes) {
  if (isZip(bytes))
    return sortByName(decodeNpz(bytes));
  if (isNpy(bytes)) {
    TensorList tensors;
    tensors.push_back(decodeNpy(bytes));
    return tensors;
  }
  require(isSafetensors(bytes), "not a .npz, .npy or .safetensors file");
  return sortByName(decodeSafetensors(bytes));
}

Result<TensorList> shardfit::readTensors(const std::string &path) {
  return catchFailure([&] {
    std::string bytes = unwrap(readFile(path));
    return unwrap(catchFailure([&] { return decode(bytes); }, path + ": "));
  });
}

Status shardfit::checkTensorFormat(const std::string &path,
                                   const std::vector<ElementType> &types) {
  return catchFailure(
      [&] {
        require(!path.ends_with(npySuffix) || types.size() == 1,
                "a .npy file holds one tensor, not ", types.size(),
                "; use .npz");
        if (path.ends_with(safetensorsSuffix))
          for (ElementType type : types)
            safetensorsName(type);
      },
      path + ": ");
}

static std::string encode(const std::string &path, const TensorList &tensors) {
  if (path.ends_with(npySuffix))
    return encodeNpy(tensors.front());
  if (path.ends_with(safetensorsSuffix))
    return encodeSafetensors(tensors);
  ZipWriter zip;
  for (size_t i = 0; i < tensors.size(); ++i)
    zip.add(concat(tensorName(i), npySuffix), encodeNpy(tensors[i]));
  return std::move(zip).finish();
}

Status shardfit::writeTensors(const std::string &path,
                              const TensorList &tensors) {
  return catchFailure([&] {
    std::vector<ElementType> types;
    for (const HostTensor &tensor : tensors)
      types.push_back(tensor.elementType);
    unwrap(checkTensorFormat(path, types));
    unwrap(writeFileAtomically(path, encode(path, tensors)));
  });
}
