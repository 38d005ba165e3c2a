//===- Fixture.h - A device to test on --------------------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_TESTS_FIXTURE_H
#define SHARDFIT_STANDIN_TESTS_FIXTURE_H

#include <cuda.h>

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <thread>
#include <vector>

#define EXPECT_CUDA(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace shardfit::standin {

/// A retained context, made current, with a stream. Releasing the last one
/// frees all memory and clears any fault.
class Device {
public:
  explicit Device(int ordinal = 0);
  ~Device();
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;

  void makeCurrent() const { EXPECT_CUDA(cuCtxSetCurrent(context)); }
  CUstream addStream() const;
  CUdeviceptr allocate(size_t bytes) const;

  template <typename T>
  CUdeviceptr upload(const std::vector<T> &values) const {
    CUdeviceptr buffer = allocate(values.size() * sizeof(T));
    EXPECT_CUDA(cuMemcpyAsync(buffer, addressOf(values.data()),
                              values.size() * sizeof(T), stream));
    EXPECT_CUDA(finish(stream));
    return buffer;
  }

  template <typename T>
  std::vector<T> download(CUdeviceptr buffer, size_t count) const {
    std::vector<T> values(count);
    EXPECT_CUDA(cuMemcpyAsync(addressOf(values.data()), buffer,
                              count * sizeof(T), stream));
    return values;
  }

  static CUdeviceptr addressOf(const void *pointer) {
    return reinterpret_cast<CUdeviceptr>(pointer);
  }
  static CUresult finish(CUstream stream);

  const int ordinal;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
};

/// A module whose entry `k` has the body. %a, %b and %c hold its parameters and
/// %i the index of the thread; %p, %h, %r and %d are registers of 1 to 64 bits.
std::string makePtx(const std::string &body,
                    const std::string &declarations = "");
CUfunction loadKernel(const std::string &ptx, const std::string &name = "k");
CUresult launch(CUfunction kernel, CUstream stream,
                std::vector<uint64_t> parameters, unsigned blockSize = 1,
                unsigned gridSize = 1);

/// Expects one `stand-in:` line on stderr, which holds the text.
void expectReport(const std::string &text, const std::function<void()> &body);

/// Sets an environment variable until the end of the scope.
class ScopedVariable {
public:
  ScopedVariable(const char *name, const std::string &value) : name(name) {
    setenv(name, value.c_str(), /*overwrite=*/1);
  }
  ~ScopedVariable() { unsetenv(name); }

private:
  const char *name;
};

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_TESTS_FIXTURE_H
