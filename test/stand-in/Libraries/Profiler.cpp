//===- Profiler.cpp - Prints NVTX ranges ----------------------------------===//
//
// NVTX loads this as it loads Nsight, when NVTX_INJECTION64_PATH names it.
//
//===----------------------------------------------------------------------===//

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

static thread_local int depth = 0;

static int NVTX_API pushRange(const char *label) {
  std::fprintf(stderr, "range %d: %s\n", depth, label);
  return depth++;
}

static int NVTX_API popRange() { return --depth; }

// NOLINTNEXTLINE(readability-identifier-naming): NVTX's name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getTable) {
  const auto *callbacks = static_cast<const NvtxExportTableCallbacks *>(
      getTable(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size))
    return 0;
  *table[NVTX_CBID_CORE_RangePushA] =
      reinterpret_cast<NvtxFunctionPointer>(pushRange);
  *table[NVTX_CBID_CORE_RangePop] =
      reinterpret_cast<NvtxFunctionPointer>(popRange);
  return 1;
}
