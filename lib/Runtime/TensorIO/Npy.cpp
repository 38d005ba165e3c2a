//===- Npy.cpp - NumPy's array format -------------------------------------===//

#include "Formats.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Scalars.h"

#include <algorithm>
#include <array>
#include <charconv>

using namespace shardfit;
using namespace shardfit::runtime;

static constexpr std::string_view magic = "\x93NUMPY";

/// In the order of ElementType. NumPy has no bf16, and stores it as raw bytes.
static constexpr auto typeCodes = std::to_array<std::string_view>(
    {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4",
     "f8", "c8", "c16"});

namespace {
struct Header {
  ElementType type = ElementType::F32;
  Shape shape;
  bool isBigEndian = false, isFortranOrder = false;
};

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Header parse() {
    bool hasType = false, hasShape = false, hasOrder = false;
    expect("{");
    while (!consume("}")) {
      std::string_view key = parseString();
      expect(":");
      if (key == "descr") {
        parseType();
        hasType = true;
      } else if (key == "shape") {
        parseShape();
        hasShape = true;
      } else {
        check(key == "fortran_order");
        header.isFortranOrder = consume("True");
        check(header.isFortranOrder || consume("False"));
        hasOrder = true;
      }
      consume(",");
    }
    check(hasType && hasShape && hasOrder);
    return header;
  }

private:
  static void check(bool condition) {
    require(condition, "the .npy header is damaged");
  }

  void skipSpaces() {
    while (rest.starts_with(' '))
      rest.remove_prefix(1);
  }

  bool consume(std::string_view token) {
    skipSpaces();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { check(consume(token)); }

  std::string_view parseString() {
    bool isDoubleQuoted = consume("\"");
    check(isDoubleQuoted || consume("'"));
    size_t end = rest.find(isDoubleQuoted ? '"' : '\'');
    check(end != std::string_view::npos);
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  void parseType() {
    require(!consume("["), "structured arrays are not tensors");
    std::string_view code = parseString();
    check(code.find_first_of("<>|=") == 0);
    const auto *found = std::ranges::find(typeCodes, code.substr(1));
    require(found != typeCodes.end(), "NumPy's type '", code,
            "' is not supported");
    header.type = static_cast<ElementType>(found - typeCodes.begin());
    header.isBigEndian = code.front() == '>';
  }

  void parseShape() {
    header.shape.clear();
    expect("(");
    while (!consume(")")) {
      int64_t extent = 0;
      auto [end, status] =
          std::from_chars(rest.data(), rest.data() + rest.size(), extent);
      check(status == std::errc());
      rest.remove_prefix(end - rest.data());
      header.shape.push_back(extent);
      consume(",");
    }
  }

  std::string_view rest;
  Header header;
};
} // namespace

static void swapByteOrder(HostTensor &tensor) {
  ptrdiff_t width = visitScalarType(
      tensor.elementType, []<typename T>(T) -> ptrdiff_t { return sizeof(T); });
  for (auto scalar = tensor.data.begin(); scalar != tensor.data.end();
       scalar += width)
    std::reverse(scalar, scalar + width);
}

static void makeRowMajor(HostTensor &tensor) {
  const Shape &shape = tensor.shape;
  int64_t width = byteWidth(tensor.elementType);
  std::vector<std::byte> rowMajor(tensor.data.size());
  for (int64_t target = 0, count = elementCount(shape); target < count;
       ++target) {
    int64_t source = 0, rest = target;
    for (size_t dim = shape.size(); dim-- > 0;) {
      source = source * shape[dim] + rest % shape[dim];
      rest /= shape[dim];
    }
    std::memcpy(&rowMajor[target * width], &tensor.data[source * width], width);
  }
  tensor.data = std::move(rowMajor);
}

bool runtime::isNpy(std::string_view bytes) { return bytes.starts_with(magic); }

HostTensor runtime::decodeNpy(std::string_view bytes) {
  constexpr size_t lengthOffset = magic.size() + 2;
  require(isNpy(bytes), "not a .npy array");
  require(bytes.size() >= lengthOffset + 4, "the .npy header is cut off");
  int version = static_cast<unsigned char>(bytes[magic.size()]);
  require(1 <= version && version <= 3, ".npy version ", version,
          " is not supported");
  size_t length = version == 1 ? loadScalar<uint16_t>(&bytes[lengthOffset])
                               : loadScalar<uint32_t>(&bytes[lengthOffset]);
  bytes.remove_prefix(lengthOffset + (version == 1 ? 2 : 4));
  require(length <= bytes.size(), "the .npy header is cut off");

  Header header = HeaderParser(bytes.substr(0, length)).parse();
  HostTensor tensor =
      makeTensor(header.type, header.shape, bytes.substr(length));
  if (header.isBigEndian)
    swapByteOrder(tensor);
  if (header.isFortranOrder)
    makeRowMajor(tensor);
  return tensor;
}

std::string runtime::encodeNpy(const HostTensor &tensor) {
  bool hasByteOrder = byteWidth(tensor.elementType) > 1 &&
                      tensor.elementType != ElementType::BF16;
  std::string header =
      concat("{'descr': '", hasByteOrder ? '<' : '|',
             typeCodes[static_cast<size_t>(tensor.elementType)],
             "', 'fortran_order': False, 'shape': (");
  for (int64_t extent : tensor.shape)
    header += std::to_string(extent) + ",";
  header += ")}";

  std::string bytes(magic);
  bytes += {1, 0, 0, 0};
  // The data starts at a multiple of 64, after a line break.
  header.append(63 - (bytes.size() + header.size()) % 64, ' ') += '\n';
  require(header.size() <= UINT16_MAX, "a tensor has too many dimensions");
  storeScalar(&bytes[bytes.size() - 2], 0,
              static_cast<uint16_t>(header.size()));
  bytes += header;
  bytes += asChars(tensor.data);
  return bytes;
}
