//===- Kernel.h - A decoded PTX entry ---------------------------*- C++ -*-===//
//
// Every register, predicates too, is 32 lanes of 64 bits. A reader looks only
// at the bits of its own type. Constants and parameters are registers as well,
// and calls are inlined.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_STANDIN_PTX_KERNEL_H
#define SHARDFIT_STANDIN_PTX_KERNEL_H

#include "Machine/Floats.h"
#include "Ptx/Syntax.h"

#include <array>
#include <map>

namespace shardfit::standin {

inline constexpr unsigned warpSize = 32;

using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask{0};

struct alignas(64) Lanes : std::array<uint64_t, warpSize> {};

using Register = uint32_t;

/// The registers that every kernel starts with; its parameters follow.
enum FixedRegister : uint8_t {
  ZeroRegister,
  ThreadRegister,
  BlockSizeRegister,
  BlockRegister,
  GridSizeRegister,
  LaneRegister,
  CarryRegister,
  FirstParameterRegister
};

/// What a lane function knows of its instruction.
struct Modes {
  Type type;
  Rounding rounding = Rounding::Nearest;
  /// Means something to the one function that reads it.
  uint8_t variant = 0;
};

/// Computes all lanes, so it must be harmless on the garbage of inactive ones.
using LaneFunction = void (*)(Modes, const uint64_t *a, const uint64_t *b,
                              const uint64_t *c, const uint64_t *d,
                              uint64_t *result);

enum class Action : uint8_t {
  Compute,
  Load,
  Store,
  Atomic,
  Shuffle,
  Ballot,
  SyncWarp,
  Barrier,
  Branch,
  Exit,
  Trap
};

enum class ShuffleMode : uint8_t { Up, Down, Butterfly, Index };

struct Instruction {
  Action action = Action::Compute;
  Modes modes;
  Space space = Space::Generic;
  /// The elements of a load or a store.
  uint8_t vectorSize = 1;
  /// ZeroRegister for none.
  Register guard = ZeroRegister;
  /// The results; for a store, the values.
  std::array<Register, 4> data{};
  /// An address comes first. The members of a warp-wide action come last.
  std::array<Register, 4> sources{};
  LaneFunction function = nullptr;
  /// An address's offset, or a branch's target.
  uint64_t immediate = 0;
  int line = 0;
};

/// Shared, local and call-parameter variables lie far apart in the address
/// space, so that each has bounds of its own.
struct Slot {
  static constexpr unsigned addressShift = 20;

  std::string name;
  bool isShared = false;
  uint64_t offset = 0, bytes = 0;

  static uint64_t addressOf(size_t index) {
    return (index + 1) << addressShift;
  }
  static size_t indexAt(uint64_t address) {
    return (address >> addressShift) - 1;
  }
};

struct Kernel {
  std::string name;
  std::vector<uint64_t> parameterBytes;
  uint64_t maxThreads = 0, requiredThreads = 0;

  std::vector<Instruction> code;
  Register registerCount = FirstParameterRegister;
  std::map<uint64_t, Register> constants;
  std::vector<Slot> slots;
  uint64_t sharedBytes = 0, localBytes = 0;
  bool hasBarrier = false;
};

/// `globals` has the address of each global and constant variable.
Kernel decodeKernel(const ModuleSyntax &module, const FunctionSyntax &entry,
                    const std::map<std::string, uint64_t> &globals);

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_PTX_KERNEL_H
