//===- Inputs.cpp - Checking and generating arguments ---------------------===//

#include "shardfit/Runtime/Core/Machine.h"
#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Run.h"
#include "shardfit/Runtime/Scalars.h"

using namespace shardfit;
using namespace shardfit::runtime;

static void checkInput(const TensorInfo &argument, const HostTensor &input,
                       size_t index) {
  if (input.elementType != argument.elementType ||
      input.shape != argument.shape)
    fail(argument.location, argument.location.empty() ? "" : ": ", "argument ",
         index, argument.name.empty() ? "" : " (" + argument.name + ")",
         " is a ", formatTensorType(argument.elementType, argument.shape),
         ", but input arr_", index, " is a ",
         formatTensorType(input.elementType, input.shape));
  require(checkedByteSize(input.elementType, input.shape) ==
              std::ssize(input.data),
          "the data of input ", index, " does not match its shape");
}

Status shardfit::checkInputs(const Manifest &manifest,
                             const TensorList &inputs) {
  return catchFailure([&] {
    const std::vector<TensorInfo> &arguments = manifest.arguments;
    if (inputs.size() != arguments.size()) {
      // The first argument that is missing, or else the last.
      std::string location =
          arguments.empty()
              ? ""
              : arguments[std::min(inputs.size(), arguments.size() - 1)]
                    .location;
      fail(location, location.empty() ? "" : ": ", "the program takes ",
           counted(arguments.size(), "argument"), ", but the inputs hold ",
           counted(inputs.size(), "tensor"));
    }
    for (size_t i = 0; i < inputs.size(); ++i)
      checkInput(arguments[i], inputs[i], i);
  });
}

/// Output number `counter` of the SplitMix64 generator.
static uint64_t randomBits(uint64_t seed, uint64_t counter) {
  uint64_t bits = seed + (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

template <typename T>
static T randomScalar(uint64_t bits, bool isTruthValue) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits >> (isTruthValue ? 63 : 61));
  } else {
    // Just under 0.1 and exact in every float type, so rounding stays in range.
    constexpr float largest = 0x1.98p-4F;
    // With 16 bits the product is exact, and the least is not zero in f16.
    return static_cast<T>(static_cast<float>((bits >> 48) + 1) * 0x1p-16F *
                          largest);
  }
}

static HostTensor randomTensor(const TensorInfo &info, uint64_t seed) {
  HostTensor tensor = HostTensor::zeros(info.elementType, info.shape);
  bool isTruthValue = info.elementType == ElementType::I1;
  visitScalarType(info.elementType, [&]<typename T>(T) {
    std::byte *data = tensor.data.data();
    for (size_t i = 0, count = tensor.data.size() / sizeof(T); i < count; ++i)
      storeScalar(data, i, randomScalar<T>(randomBits(seed, i), isTruthValue));
  });
  return tensor;
}

Result<TensorList> shardfit::generateInputs(const Manifest &manifest,
                                            uint64_t seed) {
  return catchFailure([&] {
    double bytes = 0;
    for (const TensorInfo &argument : manifest.arguments)
      bytes += static_cast<double>(
          checkedByteSize(argument.elementType, argument.shape)
              .value_or(INT64_MAX));
    requireHostMemory(bytes, "the inputs");
    TensorList inputs;
    for (const TensorInfo &argument : manifest.arguments)
      inputs.push_back(randomTensor(argument, randomBits(seed, inputs.size())));
    return inputs;
  });
}
