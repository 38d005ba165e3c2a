//===- embed.c - Many steps through the C API ---------------------*- C -*-===//
//
// cc examples/embed.c -Iinclude -Lbuild/lib -lshardfit-runtime -o embed
//   build/bin/shardfit compile examples/mlp.mlir --target cpu -o mlp.artifact
//   LD_LIBRARY_PATH=build/lib ./embed mlp.artifact 5
//
// The weights are donated, so each step continues from the one before, with no
// copy. Only the loss, which is the last result, leaves the devices.
//
//===----------------------------------------------------------------------===//

#include "shardfit/Runtime/CApi.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int condition, const char *otherwise) {
  if (condition)
    return;
  fprintf(stderr, "error: %s\n", otherwise);
  exit(1);
}

static void check(ShardfitError *error) {
  require(error == NULL, shardfitErrorMessage(error));
}

static void setRandomArgument(const ShardfitArtifact *artifact,
                              ShardfitInstance *instance, int64_t index) {
  ShardfitTensorInfo info = {.structSize = sizeof info};
  check(shardfitArtifactGetArgument(artifact, index, &info));
  require(strcmp(info.elementType, "f32") == 0,
          "this example needs f32 arguments");
  float *values = malloc(info.bytes);
  require(values != NULL, "out of memory");
  uint32_t state = (uint32_t)index + 1;
  for (size_t i = 0; i < info.bytes / sizeof *values; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = ((float)(state >> 8) / (1 << 24) - 0.5F) / 2;
  }
  check(shardfitInstanceSetArgument(instance, index, values, info.bytes));
  printf("set %s: %zu bytes\n", info.name, info.bytes);
  free(values);
}

int main(int argc, char **argv) {
  require(argc == 3, "usage: embed ARTIFACT STEPS");
  ShardfitArtifact *artifact = NULL;
  check(shardfitArtifactLoadFile(argv[1], &artifact));
  ShardfitSignature signature = {.structSize = sizeof signature};
  check(shardfitArtifactGetSignature(artifact, &signature));
  printf("%" PRId64 " %s devices\n", signature.deviceCount, signature.target);

  ShardfitOptions options = {.structSize = sizeof options,
                             .timeoutSeconds = 60};
  ShardfitInstance *instance = NULL;
  check(shardfitInstanceCreate(artifact, &options, &instance));
  for (int64_t i = 0; i < signature.argumentCount; ++i)
    setRandomArgument(artifact, instance, i);

  for (long step = 1; step <= strtol(argv[2], NULL, 10); ++step) {
    float loss = 0;
    check(shardfitInstanceStep(instance, 1));
    check(shardfitInstanceReadResult(instance, signature.resultCount - 1, &loss,
                                     sizeof loss));
    printf("step %ld: loss %.6f\n", step, loss);
  }

  ShardfitFigures figures = {.structSize = sizeof figures};
  check(shardfitInstanceGetFigures(instance, &figures));
  printf("peak device memory: %" PRId64 " bytes\n", figures.peakDeviceBytes);
  shardfitInstanceDestroy(instance);
  shardfitArtifactDestroy(artifact);
  return 0;
}
