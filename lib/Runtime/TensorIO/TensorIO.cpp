//===- TensorIO.cpp - Tensor files ----------------------------------------===//

#include "shardfit/Runtime/TensorIO.h"

#include "Formats.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Support/Files.h"

using namespace shardfit;
using namespace shardfit::runtime;

static constexpr std::string_view npySuffix = ".npy";
static constexpr std::string_view safetensorsSuffix = ".safetensors";

void runtime::checkDataSize(ElementType type, const Shape &shape,
                            int64_t bytes) {
  std::optional<int64_t> needed = checkedByteSize(type, shape);
  if (!needed)
    fail("the shape of ", formatTensorType(type, shape), " is impossible");
  require(*needed == bytes, "a ", formatTensorType(type, shape), " takes ",
          *needed, " bytes, but the file has ", bytes);
}

HostTensor runtime::makeTensor(ElementType type, const Shape &shape,
                               std::string_view data) {
  checkDataSize(type, shape, std::ssize(data));
  const auto *begin = reinterpret_cast<const std::byte *>(data.data());
  HostTensor tensor{type, shape, {begin, begin + data.size()}};
  if (type == ElementType::I1)
    normalizeTruthValues(tensor.data);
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

Result<std::string> shardfit::encodeTensors(const std::string &path,
                                            const TensorList &tensors) {
  return catchFailure([&] {
    std::vector<ElementType> types;
    for (const HostTensor &tensor : tensors)
      types.push_back(tensor.elementType);
    unwrap(checkTensorFormat(path, types));
    return encode(path, tensors);
  });
}

Status shardfit::writeTensors(const std::string &path,
                              const TensorList &tensors) {
  Result<std::string> bytes = encodeTensors(path, tensors);
  return bytes ? writeFileAtomically(path, *bytes) : bytes.error();
}

bool shardfit::namesSafetensors(const std::string &path) {
  return path.ends_with(safetensorsSuffix);
}
