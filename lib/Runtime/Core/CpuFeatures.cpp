//===- CpuFeatures.cpp - This processor's instruction sets ----------------===//

#include "shardfit/Runtime/Core/Machine.h"

#include <array>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

using namespace shardfit;

#if defined(__x86_64__)

namespace {
enum Register : uint8_t { Eax, Ebx, Ecx, Edx };

struct Feature {
  std::string_view name;
  unsigned leaf, subleaf;
  Register reg;
  unsigned bit;
  /// The registers that the operating system must save, as bits of XCR0.
  unsigned state = 0;
};
} // namespace

static constexpr unsigned ymm = 0x6, zmm = 0xe6, extended = 0x80000001;
static constexpr auto knownFeatures = std::to_array<Feature>({
    {"sse3", 1, 0, Ecx, 0},
    {"pclmul", 1, 0, Ecx, 1},
    {"ssse3", 1, 0, Ecx, 9},
    {"fma", 1, 0, Ecx, 12, ymm},
    {"sse4.1", 1, 0, Ecx, 19},
    {"sse4.2", 1, 0, Ecx, 20},
    {"movbe", 1, 0, Ecx, 22},
    {"popcnt", 1, 0, Ecx, 23},
    {"avx", 1, 0, Ecx, 28, ymm},
    {"f16c", 1, 0, Ecx, 29, ymm},
    {"bmi", 7, 0, Ebx, 3},
    {"avx2", 7, 0, Ebx, 5, ymm},
    {"bmi2", 7, 0, Ebx, 8},
    {"avx512f", 7, 0, Ebx, 16, zmm},
    {"avx512dq", 7, 0, Ebx, 17, zmm},
    {"adx", 7, 0, Ebx, 19},
    {"avx512ifma", 7, 0, Ebx, 21, zmm},
    {"avx512cd", 7, 0, Ebx, 28, zmm},
    {"avx512bw", 7, 0, Ebx, 30, zmm},
    {"avx512vl", 7, 0, Ebx, 31, zmm},
    {"avx512vbmi", 7, 0, Ecx, 1, zmm},
    {"avx512vbmi2", 7, 0, Ecx, 6, zmm},
    {"gfni", 7, 0, Ecx, 8},
    {"avx512vnni", 7, 0, Ecx, 11, zmm},
    {"avx512bitalg", 7, 0, Ecx, 12, zmm},
    {"avx512vpopcntdq", 7, 0, Ecx, 14, zmm},
    {"avx512fp16", 7, 0, Edx, 23, zmm},
    {"avxvnni", 7, 1, Eax, 4, ymm},
    {"avx512bf16", 7, 1, Eax, 5, zmm},
    {"avxifma", 7, 1, Eax, 23, ymm},
    {"avxneconvert", 7, 1, Edx, 5, ymm},
    {"lzcnt", extended, 0, Ecx, 5},
    {"sse4a", extended, 0, Ecx, 6},
    {"xop", extended, 0, Ecx, 11, ymm},
    {"fma4", extended, 0, Ecx, 16, ymm},
});

static bool cpuidBit(unsigned leaf, unsigned subleaf, Register reg,
                     unsigned bit) {
  std::array<unsigned, 4> values{};
  return __get_cpuid_count(leaf, subleaf, &values[Eax], &values[Ebx],
                           &values[Ecx], &values[Edx]) != 0 &&
         (values[reg] >> bit & 1) != 0;
}

static unsigned savedState() {
  constexpr unsigned osxsave = 27;
  unsigned low = 0, high = 0;
  if (cpuidBit(1, 0, Ecx, osxsave))
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

static bool isPresent(const Feature &feature) {
  return cpuidBit(feature.leaf, feature.subleaf, feature.reg, feature.bit) &&
         (savedState() & feature.state) == feature.state;
}

#elif defined(__aarch64__)

namespace {
struct Feature {
  std::string_view name;
  unsigned long vector;
  unsigned bit;
};
} // namespace

static constexpr auto knownFeatures = std::to_array<Feature>({
    {"fp-armv8", AT_HWCAP, 0},
    {"neon", AT_HWCAP, 1},
    {"crc", AT_HWCAP, 7},
    {"lse", AT_HWCAP, 8},
    {"fullfp16", AT_HWCAP, 10},
    {"rdm", AT_HWCAP, 12},
    {"complxnum", AT_HWCAP, 14},
    {"sha3", AT_HWCAP, 17},
    {"dotprod", AT_HWCAP, 20},
    {"sve", AT_HWCAP, 22},
    {"fp16fml", AT_HWCAP, 23},
    {"sve2", AT_HWCAP2, 1},
    {"i8mm", AT_HWCAP2, 13},
    {"bf16", AT_HWCAP2, 14},
    {"sme", AT_HWCAP2, 23},
});

static bool isPresent(const Feature &feature) {
  return (getauxval(feature.vector) >> feature.bit & 1) != 0;
}

#else
#error "The runtime supports x86-64 and AArch64"
#endif

std::vector<std::string>
runtime::missingCpuFeatures(const std::vector<std::string> &features) {
  std::vector<std::string> missing;
  for (std::string_view name : features) {
    if (name.starts_with('+'))
      name.remove_prefix(1);
    for (const Feature &feature : knownFeatures)
      if (feature.name == name && !isPresent(feature))
        missing.emplace_back(name);
  }
  return missing;
}
