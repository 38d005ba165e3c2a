//===- CApi.cpp - Running artifacts from C --------------------------------===//

#include "shardfit/Runtime/CApi.h"

#include "../Instance.h"
#include "StepChain.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Support/Files.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace shardfit;
using namespace shardfit::runtime;

struct ShardfitError {
  std::string message;
};

struct ShardfitArtifact {
  std::shared_ptr<const Artifact> artifact;
};

struct ShardfitInstance {
  ShardfitInstance(std::shared_ptr<const Artifact> shared,
                   const RunOptions &options)
      : artifact(std::move(shared)), instance(*artifact, options),
        chain(instance.getMesh()) {}

  std::shared_ptr<const Artifact> artifact;
  Instance instance;
  StepChain chain;
};

template <typename Body>
static ShardfitError *guard(const Body &body) {
  Status status = catchFailure(body);
  return status ? nullptr : new ShardfitError{status.error().message};
}

template <typename T>
static T &deref(T *pointer, std::string_view name) {
  require(pointer != nullptr, "`", name, "` is null");
  return *pointer;
}

template <typename Struct>
static size_t checkStructSize(const Struct &given) {
  require(given.structSize > sizeof(size_t), "`structSize` is not set");
  return std::min(given.structSize, sizeof(Struct));
}

/// Writes the fields that both the caller and this release know.
template <typename Struct>
static void fillStruct(Struct &target, Struct value) {
  value.structSize = target.structSize;
  std::memcpy(&target, &value, checkStructSize(target));
}

static const TensorInfo &lookUp(const std::vector<TensorInfo> &tensors,
                                int64_t index, std::string_view noun) {
  require(0 <= index && index < std::ssize(tensors), "there is no ", noun, " ",
          index, ": the program has ", counted(tensors.size(), noun));
  return tensors[index];
}

static size_t bytesOf(const TensorInfo &info) {
  return elementCount(info.shape) * byteWidth(info.elementType);
}

static void checkBuffer(const TensorInfo &info, const void *data,
                        size_t bytes) {
  require(bytes == bytesOf(info), "a ",
          formatTensorType(info.elementType, info.shape), " takes ",
          bytesOf(info), " bytes, not ", bytes);
  require(data || bytes == 0, "`data` is null");
}

static ShardfitTensorInfo describe(const TensorInfo &info,
                                   int64_t reusesArgument) {
  constexpr std::array memoryKinds = {"device", "pinned_host", "unpinned_host"};
  return {
      .name = info.name.c_str(),
      .location = info.location.c_str(),
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a literal.
      .elementType = toString(info.elementType).data(),
      .memoryKind = memoryKinds[static_cast<size_t>(info.memoryKind)],
      .rank = std::ssize(info.shape),
      .shape = info.shape.data(),
      .bytes = bytesOf(info),
      .reusesArgument = reusesArgument};
}

static RunOptions readOptions(const ShardfitOptions *given) {
  ShardfitOptions known{};
  if (given) {
    size_t size = checkStructSize(*given);
    std::memcpy(&known, given, size);
    std::string_view bytes(reinterpret_cast<const char *>(given),
                           given->structSize);
    require(bytes.find_first_not_of('\0', size) == std::string_view::npos,
            "an option is set that needs a newer release of the library");
  }
  require(0 <= known.threads && known.threads <= 4096,
          "`threads` must be in [0, 4096]");
  require(known.timeoutSeconds >= 0, "`timeoutSeconds` must not be negative");
  require(0 <= known.graphs && known.graphs <= ShardfitGraphsOff,
          "`graphs` is no ShardfitGraphUse");
  RunOptions options{.threads = known.threads,
                     .shareGpus = known.shareGpus != 0,
                     .graphs = static_cast<GraphUse>(known.graphs)};
  if (known.timeoutSeconds > 0)
    options.deadlineSeconds = known.timeoutSeconds;
  return options;
}

static ShardfitArtifact *parse(std::string_view bytes) {
  return new ShardfitArtifact{
      std::make_shared<Artifact>(unwrap(parseArtifact(bytes)))};
}

static const Manifest &manifestOf(const ShardfitArtifact *artifact) {
  return deref(artifact, "artifact").artifact->manifest;
}

static const Manifest &manifestOf(const ShardfitInstance *instance) {
  return deref(instance, "instance").artifact->manifest;
}

const char *shardfitErrorMessage(const ShardfitError *error) {
  return error ? error->message.c_str() : "";
}

void shardfitErrorDestroy(ShardfitError *error) { delete error; }

ShardfitError *shardfitArtifactLoadFile(const char *path,
                                        ShardfitArtifact **artifact) {
  return guard([&] {
    deref(artifact, "artifact") = nullptr;
    std::string bytes = unwrap(readFile(&deref(path, "path")));
    *artifact =
        unwrap(catchFailure([&] { return parse(bytes); }, concat(path, ": ")));
  });
}

ShardfitError *shardfitArtifactLoadBytes(const void *bytes, size_t size,
                                         ShardfitArtifact **artifact) {
  return guard([&] {
    deref(artifact, "artifact") = nullptr;
    *artifact =
        parse({&deref(static_cast<const char *>(bytes), "bytes"), size});
  });
}

void shardfitArtifactDestroy(ShardfitArtifact *artifact) { delete artifact; }

ShardfitError *shardfitArtifactGetSignature(const ShardfitArtifact *artifact,
                                            ShardfitSignature *signature) {
  return guard([&] {
    const Manifest &manifest = manifestOf(artifact);
    fillStruct(deref(signature, "signature"),
               {.target = manifest.target == Target::Cpu ? "cpu" : "cuda",
                .deviceCount = manifest.deviceCount,
                .argumentCount = std::ssize(manifest.arguments),
                .resultCount = std::ssize(manifest.results)});
  });
}

ShardfitError *shardfitArtifactGetArgument(const ShardfitArtifact *artifact,
                                           int64_t argument,
                                           ShardfitTensorInfo *info) {
  return guard([&] {
    const TensorInfo &tensor =
        lookUp(manifestOf(artifact).arguments, argument, "argument");
    fillStruct(deref(info, "info"), describe(tensor, -1));
  });
}

ShardfitError *shardfitArtifactGetResult(const ShardfitArtifact *artifact,
                                         int64_t result,
                                         ShardfitTensorInfo *info) {
  return guard([&] {
    const TensorInfo &tensor =
        lookUp(manifestOf(artifact).results, result, "result");
    fillStruct(deref(info, "info"), describe(tensor, tensor.reusesArgument));
  });
}

ShardfitError *shardfitInstanceCreate(const ShardfitArtifact *artifact,
                                      const ShardfitOptions *options,
                                      ShardfitInstance **instance) {
  return guard([&] {
    deref(instance, "instance") = nullptr;
    *instance = new ShardfitInstance(deref(artifact, "artifact").artifact,
                                     readOptions(options));
  });
}

void shardfitInstanceDestroy(ShardfitInstance *instance) { delete instance; }

ShardfitError *shardfitInstanceSetArgument(ShardfitInstance *instance,
                                           int64_t argument, const void *data,
                                           size_t bytes) {
  return guard([&] {
    const TensorInfo &info =
        lookUp(manifestOf(instance).arguments, argument, "argument");
    checkBuffer(info, data, bytes);
    const auto *begin = static_cast<const std::byte *>(data);
    if (info.elementType != ElementType::I1)
      return instance->chain.setArgument(argument, begin);
    std::vector<std::byte> truthValues(begin, begin + bytes);
    normalizeTruthValues(truthValues);
    instance->chain.setArgument(argument, truthValues.data());
  });
}

ShardfitError *shardfitInstanceFeed(ShardfitInstance *instance, int64_t result,
                                    int64_t argument) {
  return guard([&] {
    lookUp(manifestOf(instance).arguments, argument, "argument");
    if (result == -1)
      return instance->chain.feed(std::nullopt, argument);
    lookUp(manifestOf(instance).results, result, "result");
    instance->chain.feed(result, argument);
  });
}

ShardfitError *shardfitInstanceStep(ShardfitInstance *instance, int64_t count) {
  return guard([&] {
    StepChain &chain = deref(instance, "instance").chain;
    require(count >= 0, "cannot run ", count, " steps");
    for (int64_t i = 0; i < count; ++i)
      chain.step();
  });
}

ShardfitError *shardfitInstanceReadResult(ShardfitInstance *instance,
                                          int64_t result, void *data,
                                          size_t bytes) {
  return guard([&] {
    checkBuffer(lookUp(manifestOf(instance).results, result, "result"), data,
                bytes);
    std::ranges::copy(instance->chain.readResult(result).data,
                      static_cast<std::byte *>(data));
  });
}

ShardfitError *shardfitInstanceGetFigures(ShardfitInstance *instance,
                                          ShardfitFigures *figures) {
  return guard([&] {
    RunFigures counted = deref(instance, "instance").chain.countFigures();
    fillStruct(deref(figures, "figures"),
               {.peakDeviceBytes = counted.peakDeviceBytes,
                .peakHostBytes = counted.peakHostBytes,
                .collectiveBytes = counted.collectiveBytes,
                .hostCopyBytes = counted.hostCopyBytes,
                .stepSeconds = counted.stepSeconds,
                .usedGraph = counted.usedGraph ? 1 : 0});
  });
}
