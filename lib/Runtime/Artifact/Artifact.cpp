//===- Artifact.cpp - The artifact's file format --------------------------===//

#include "shardfit/Runtime/Artifact.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Manifest.h"
#include "shardfit/Runtime/Scalars.h"

#include <array>
#include <zlib.h>

using namespace shardfit;
using namespace shardfit::runtime;

static constexpr std::string_view magic = "SHARDFIT";
static constexpr std::string_view elfMagic = "\177ELF";

namespace {
enum Section : uint8_t {
  SharedObject,
  ManifestJson,
  Ptx,
  Constants,
  SectionCount
};

/// Every version of the format ends with its number and then the magic.
struct Trailer {
  std::array<uint64_t, SectionCount> sectionBytes;
  /// Of all the bytes before this field.
  uint32_t checksum;
  uint32_t version;
};
} // namespace

static uint32_t checksumOf(std::string_view bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size()));
}

template <typename T>
static void append(std::string &bytes, const T &value) {
  bytes.append(reinterpret_cast<const char *>(&value), sizeof(value));
}

std::string shardfit::serializeArtifact(const Artifact &artifact) {
  std::string manifest = manifestToJson(artifact.manifest);
  std::array<std::string_view, SectionCount> sections = {
      artifact.sharedObject, manifest, artifact.ptx, artifact.constants};
  std::string bytes;
  for (std::string_view section : sections)
    bytes += section;
  for (std::string_view section : sections)
    append<uint64_t>(bytes, section.size());
  append(bytes, checksumOf(bytes));
  append(bytes, formatVersion);
  bytes += magic;
  return bytes;
}

static Artifact parseOrThrow(std::string_view bytes) {
  require(looksLikeArtifact(bytes), "not a Shardfit artifact");
  require(bytes.ends_with(magic) &&
              bytes.size() >= sizeof(Trailer) + magic.size(),
          "the artifact's trailer is missing: the file is cut off, or is no "
          "Shardfit artifact");
  size_t bodyBytes = bytes.size() - magic.size() - sizeof(Trailer);
  auto trailer = loadScalar<Trailer>(&bytes[bodyBytes]);
  require(trailer.version <= formatVersion, "the artifact has format version ",
          trailer.version, ", but this release reads up to version ",
          formatVersion, ": upgrade Shardfit or compile the program again");
  require(trailer.version != 0 &&
              trailer.checksum ==
                  checksumOf(
                      bytes.substr(0, bodyBytes + offsetof(Trailer, checksum))),
          "the artifact is damaged: its checksum is wrong");

  std::string_view body = bytes.substr(0, bodyBytes);
  std::array<std::string_view, SectionCount> sections;
  for (size_t i = 0; i < sections.size(); ++i) {
    require(trailer.sectionBytes[i] <= body.size(),
            "the artifact is damaged: a section is longer than the file");
    sections[i] = body.substr(0, trailer.sectionBytes[i]);
    body.remove_prefix(sections[i].size());
  }
  require(body.empty(), "the artifact is damaged: it has stray bytes");
  return {unwrap(manifestFromJson(sections[ManifestJson], trailer.version)),
          std::string(sections[SharedObject]), std::string(sections[Ptx]),
          std::string(sections[Constants])};
}

Result<Artifact> shardfit::parseArtifact(std::string_view bytes) {
  return catchFailure([&] { return parseOrThrow(bytes); });
}

bool shardfit::looksLikeArtifact(std::string_view bytes) {
  return bytes.starts_with(elfMagic) || bytes.ends_with(magic);
}

std::string shardfit::fingerprintOf(const Artifact &artifact) {
  return concat(std::hex, checksumOf(artifact.sharedObject), "-",
                checksumOf(manifestToJson(artifact.manifest)), "-",
                checksumOf(artifact.ptx), "-", checksumOf(artifact.constants));
}
