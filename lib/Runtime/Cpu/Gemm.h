//===- Gemm.h - One matrix product on one core ------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_GEMM_H
#define SHARDFIT_LIB_RUNTIME_CPU_GEMM_H

#include "shardfit/Support/ElementType.h"

#include <cstddef>

namespace shardfit::runtime {

/// A part of a row-major matrix, or of its transpose.
template <typename Byte>
struct MatrixView {
  /// The part that starts at this row and column of the matrix as it is used.
  MatrixView from(int64_t row, int64_t column) const {
    int64_t index =
        isTransposed ? column * stride + row : row * stride + column;
    return {data + index * byteWidth(type), type, stride, isTransposed};
  }

  Byte *data;
  ElementType type;
  int64_t stride;
  bool isTransposed = false;
};

/// result[m, n] = lhs[m, k] * rhs[k, n]. The result is not transposed.
struct Gemm {
  int64_t m, n, k;
  MatrixView<const std::byte> lhs, rhs;
  MatrixView<std::byte> result;
};

/// Throws if the library for this type of operand is missing.
void loadGemmLibrary(ElementType operandType);

/// Uses the calling thread only.
void multiply(const Gemm &gemm);

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CPU_GEMM_H
