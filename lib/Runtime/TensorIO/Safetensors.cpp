//===- Safetensors.cpp - The safetensors format ---------------------------===//

#include "Formats.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Scalars.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

using namespace shardfit;
using namespace shardfit::runtime;
using Json = nlohmann::json;

static constexpr size_t lengthBytes = sizeof(uint64_t);

/// In the order of ElementType. The format has no complex<f64>.
static constexpr auto typeNames = std::to_array<std::string_view>(
    {"BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16",
     "BF16", "F32", "F64", "C64"});

std::string_view runtime::safetensorsName(ElementType type) {
  auto index = static_cast<size_t>(type);
  require(index < typeNames.size(), "safetensors cannot hold ", toString(type),
          "; use .npz");
  return typeNames[index];
}

bool runtime::isSafetensors(std::string_view bytes) {
  return bytes.size() > lengthBytes && bytes[lengthBytes] == '{';
}

static std::vector<int64_t> readSizes(const Json &entry, const char *key) {
  auto list = entry.find(key);
  require(list != entry.end() && list->is_array(), "'", key, "' is missing");
  std::vector<int64_t> sizes;
  for (const Json &size : *list) {
    require(size.is_number_unsigned() && size.get<int64_t>() >= 0, "'", key,
            "' must hold sizes");
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

static HostTensor decodeEntry(const Json &entry, std::string_view data) {
  auto type = entry.find("dtype");
  require(type != entry.end() && type->is_string(), "'dtype' is missing");
  const auto &name = type->get_ref<const std::string &>();
  const auto *found = std::ranges::find(typeNames, name);
  require(found != typeNames.end(), "the type '", name, "' is not supported");
  std::vector<int64_t> range = readSizes(entry, "data_offsets");
  require(range.size() == 2 && range[0] <= range[1] &&
              range[1] <= std::ssize(data),
          "its data lies outside the file");
  return makeTensor(static_cast<ElementType>(found - typeNames.begin()),
                    readSizes(entry, "shape"),
                    data.substr(range[0], range[1] - range[0]));
}

NamedTensors runtime::decodeSafetensors(std::string_view bytes) {
  auto length = loadScalar<uint64_t>(bytes.data());
  bytes.remove_prefix(lengthBytes);
  require(length <= bytes.size(), "the safetensors header is cut off");
  Json header = Json::parse(bytes.substr(0, length), nullptr, false);
  require(header.is_object(), "the safetensors header is damaged");
  std::string_view data = bytes.substr(length);

  header.erase("__metadata__");
  NamedTensors tensors;
  size_t usedBytes = 0;
  for (const auto &item : header.items()) {
    tensors.emplace_back(
        item.key(),
        unwrap(catchFailure([&] { return decodeEntry(item.value(), data); },
                            item.key() + ": ")));
    usedBytes += tensors.back().second.data.size();
    require(usedBytes <= data.size(), "the tensors overlap");
  }
  require(usedBytes == data.size(), "some bytes belong to no tensor");
  return tensors;
}

std::string runtime::encodeSafetensors(const TensorList &tensors) {
  Json header = Json::object();
  size_t offset = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    size_t end = offset + tensors[i].data.size();
    header[tensorName(i)] = {{"dtype", safetensorsName(tensors[i].elementType)},
                             {"shape", tensors[i].shape},
                             {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string bytes = std::string(lengthBytes, '\0') + header.dump();
  bytes.append(-bytes.size() % lengthBytes, ' ');
  storeScalar<uint64_t>(bytes.data(), 0, bytes.size() - lengthBytes);
  bytes.reserve(bytes.size() + offset);
  for (const HostTensor &tensor : tensors)
    bytes += asChars(tensor.data);
  return bytes;
}
