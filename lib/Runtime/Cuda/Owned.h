//===- Owned.h - Ownership of a library's handles ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_OWNED_H
#define SHARDFIT_LIB_RUNTIME_CUDA_OWNED_H

#include <functional>
#include <memory>
#include <type_traits>

namespace shardfit::runtime {

template <typename Handle>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_OWNED_H
