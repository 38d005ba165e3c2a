//===- CApi.h - Running artifacts from C --------------------------*- C -*-===//
//
// The interface of libshardfit-runtime.so. Programs that use it depend on every
// name, number and layout here: append only.
//
// A call that can fail returns null or an error, which the caller destroys. One
// thread at a time may use an instance; different instances are independent.
// Tensors are whole, dense, row-major and little-endian.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_RUNTIME_CAPI_H
#define SHARDFIT_RUNTIME_CAPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ShardfitError ShardfitError;
/* A compiled program, which never changes. Any number of threads may use it. */
typedef struct ShardfitArtifact ShardfitArtifact;
/* An artifact on its devices, with the memory of its arguments and results. */
typedef struct ShardfitInstance ShardfitInstance;

/* Valid until the error is destroyed. */
const char *shardfitErrorMessage(const ShardfitError *error);
/* Like each function that destroys, this accepts null. */
void shardfitErrorDestroy(ShardfitError *error);

/* A struct that starts with `structSize` may grow at its end. The caller sets
 * that field to `sizeof` the struct, and zeroes the rest. */

typedef struct {
  size_t structSize;
  /* "cpu" or "cuda". */
  const char *target;
  int64_t deviceCount, argumentCount, resultCount;
} ShardfitSignature;

/* The pointers are valid as long as the artifact is. */
typedef struct {
  size_t structSize;
  /* The name and `file:line:column` in the program; either may be empty. */
  const char *name, *location;
  /* As MLIR spells it: "i1", "ui8", "bf16", "complex<f32>". i1 takes a byte. */
  const char *elementType;
  /* "device", "pinned_host" or "unpinned_host". */
  const char *memoryKind;
  int64_t rank;
  const int64_t *shape;
  size_t bytes;
  /* For a result, the donated argument whose memory it takes; otherwise -1. */
  int64_t reusesArgument;
} ShardfitTensorInfo;

enum ShardfitGraphUse {
  ShardfitGraphsAuto,
  ShardfitGraphsOn,
  ShardfitGraphsOff
};

/* Each is the flag of `shardfit-run` with that name, and 0 is its default. */
typedef struct {
  size_t structSize;
  int64_t threads;
  double timeoutSeconds;
  int32_t shareGpus;
  /* A ShardfitGraphUse. */
  int32_t graphs;
} ShardfitOptions;

/* The keys of `run --json`, for the latest step. */
typedef struct {
  size_t structSize;
  int64_t peakDeviceBytes, peakHostBytes, collectiveBytes, hostCopyBytes;
  double stepSeconds;
  int64_t usedGraph;
} ShardfitFigures;

/* An artifact is native code: load only those that you trust. */
ShardfitError *shardfitArtifactLoadFile(const char *path,
                                        ShardfitArtifact **artifact);
/* Keeps no pointer to the bytes. */
ShardfitError *shardfitArtifactLoadBytes(const void *bytes, size_t size,
                                         ShardfitArtifact **artifact);
/* Its instances stay valid. */
void shardfitArtifactDestroy(ShardfitArtifact *artifact);

ShardfitError *shardfitArtifactGetSignature(const ShardfitArtifact *artifact,
                                            ShardfitSignature *signature);
ShardfitError *shardfitArtifactGetArgument(const ShardfitArtifact *artifact,
                                           int64_t argument,
                                           ShardfitTensorInfo *info);
ShardfitError *shardfitArtifactGetResult(const ShardfitArtifact *artifact,
                                         int64_t result,
                                         ShardfitTensorInfo *info);

/* Opens all devices in this process, and allocates. `options` may be null. */
ShardfitError *shardfitInstanceCreate(const ShardfitArtifact *artifact,
                                      const ShardfitOptions *options,
                                      ShardfitInstance **instance);
void shardfitInstanceDestroy(ShardfitInstance *instance);

/* Scatters a tensor over the devices. The argument keeps it for all later
 * steps, unless it is donated or fed. */
ShardfitError *shardfitInstanceSetArgument(ShardfitInstance *instance,
                                           int64_t argument, const void *data,
                                           size_t bytes);

/* After each later step, `argument` takes the value of `result`, unless it is
 * set again first. A result of -1 ends that. From the start, each result feeds
 * the argument that it reuses, if their types and shapes are equal. */
ShardfitError *shardfitInstanceFeed(ShardfitInstance *instance, int64_t result,
                                    int64_t argument);

/* Runs `count` steps, and waits. If a device fails, the instance can only be
 * destroyed. */
ShardfitError *shardfitInstanceStep(ShardfitInstance *instance, int64_t count);

/* Gathers a result of the latest step. Read results before setting arguments:
 * one that reuses an argument is gone when that gets another value. */
ShardfitError *shardfitInstanceReadResult(ShardfitInstance *instance,
                                          int64_t result, void *data,
                                          size_t bytes);

ShardfitError *shardfitInstanceGetFigures(ShardfitInstance *instance,
                                          ShardfitFigures *figures);

#ifdef __cplusplus
}
#endif

#endif /* SHARDFIT_RUNTIME_CAPI_H */
