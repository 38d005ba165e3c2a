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

static SafetensorsEntry decodeEntry(const Json &entry, int64_t dataStart,
                                    int64_t dataBytes) {
  auto type = entry.find("dtype");
  require(type != entry.end() && type->is_string(), "'dtype' is missing");
  const auto &name = type->get_ref<const std::string &>();
  const auto *found = std::ranges::find(typeNames, name);
  require(found != typeNames.end(), "the type '", name, "' is not supported");
  std::vector<int64_t> range = readSizes(entry, "data_offsets");
  require(range.size() == 2 && range[0] <= range[1] && range[1] <= dataBytes,
          "its data lies outside the file");
  SafetensorsEntry decoded{static_cast<ElementType>(found - typeNames.begin()),
                           readSizes(entry, "shape"), dataStart + range[0]};
  checkDataSize(decoded.elementType, decoded.shape, range[1] - range[0]);
  return decoded;
}

static int64_t bytesOf(const SafetensorsEntry &entry) {
  return elementCount(entry.shape) * byteWidth(entry.elementType);
}

std::vector<std::pair<std::string, SafetensorsEntry>>
runtime::decodeSafetensorsHeader(std::string_view start, int64_t fileBytes) {
  auto length = loadScalar<uint64_t>(start.data());
  start.remove_prefix(lengthBytes);
  require(length <= start.size(), "the safetensors header is cut off");
  Json header = Json::parse(start.substr(0, length), nullptr, false);
  require(header.is_object(), "the safetensors header is damaged");
  auto dataStart = static_cast<int64_t>(lengthBytes + length);
  int64_t dataBytes = fileBytes - dataStart, usedBytes = 0;

  header.erase("__metadata__");
  std::vector<std::pair<std::string, SafetensorsEntry>> entries;
  for (const auto &item : header.items()) {
    entries.emplace_back(
        item.key(),
        unwrap(catchFailure(
            [&] { return decodeEntry(item.value(), dataStart, dataBytes); },
            item.key() + ": ")));
    usedBytes += bytesOf(entries.back().second);
    require(usedBytes <= dataBytes, "the tensors overlap");
  }
  require(usedBytes == dataBytes, "some bytes belong to no tensor");
  return entries;
}

NamedTensors runtime::decodeSafetensors(std::string_view bytes) {
  NamedTensors tensors;
  for (const auto &[name, entry] :
       decodeSafetensorsHeader(bytes, std::ssize(bytes)))
    tensors.emplace_back(
        name, makeTensor(entry.elementType, entry.shape,
                         bytes.substr(entry.offset, bytesOf(entry))));
  return tensors;
}

std::string
runtime::encodeSafetensorsHeader(std::vector<SafetensorsEntry> &entries) {
  Json header = Json::object();
  int64_t end = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    SafetensorsEntry &entry = entries[i];
    entry.offset = end;
    end += bytesOf(entry);
    header[tensorName(i)] = {{"dtype", safetensorsName(entry.elementType)},
                             {"shape", entry.shape},
                             {"data_offsets", {entry.offset, end}}};
  }
  std::string bytes = std::string(lengthBytes, '\0') + header.dump();
  bytes.append(-bytes.size() % lengthBytes, ' ');
  storeScalar<uint64_t>(bytes.data(), 0, bytes.size() - lengthBytes);
  for (SafetensorsEntry &entry : entries)
    entry.offset += std::ssize(bytes);
  return bytes;
}

std::string runtime::encodeSafetensors(const TensorList &tensors) {
  std::vector<SafetensorsEntry> entries;
  for (const HostTensor &tensor : tensors)
    entries.push_back({tensor.elementType, tensor.shape});
  std::string bytes = encodeSafetensorsHeader(entries);
  if (!entries.empty())
    bytes.reserve(entries.back().offset + bytesOf(entries.back()));
  for (const HostTensor &tensor : tensors)
    bytes += asChars(tensor.data);
  return bytes;
}
