//===- Warp.cpp - Control flow and arithmetic of a warp -------------------===//

#include "Ptx/Warp.h"

#include <cfenv>

namespace shardfit::standin {

Warp::Warp(Grid &grid)
    : grid(grid), kernel(*grid.launch.kernel), registers(kernel.registerCount),
      local(kernel.localBytes * warpSize) {
  fillWithGarbage(registers.data(), registers.size() * sizeof(Lanes));
  registers[ZeroRegister].fill(0);
  registers[BlockSizeRegister].fill(grid.launch.blockSize);
  registers[GridSizeRegister].fill(grid.launch.gridSize);
  for (unsigned lane = 0; lane < warpSize; ++lane)
    registers[LaneRegister][lane] = lane;
  for (size_t index = 0; index < grid.launch.parameters.size(); ++index)
    registers[FirstParameterRegister + index].fill(
        grid.launch.parameters[index]);
  for (auto [value, target] : kernel.constants)
    registers[target].fill(value);
}

void Warp::start(uint32_t newBlock, uint32_t newFirstThread) {
  block = newBlock;
  firstThread = newFirstThread;
  registers[BlockRegister].fill(block);
  for (unsigned lane = 0; lane < warpSize; ++lane)
    registers[ThreadRegister][lane] = firstThread + lane;
  fillWithGarbage(local.data(), local.size());
  uint32_t threads = std::min(warpSize, grid.launch.blockSize - firstThread);
  live = allLanes >> (warpSize - threads);
  paths.assign(1, {0, live});
}

bool Warp::run() {
  while (!paths.empty()) {
    auto ready = std::ranges::find_if(paths, [&](Path path) {
      return canProceed(kernel.code[path.next], path.lanes);
    });
    if (ready == paths.end())
      trap(kernel.code[paths[0].next], std::countr_zero(paths[0].lanes),
           {CUDA_ERROR_LAUNCH_FAILED,
            "deadlock: the lanes of a warp wait at different instructions"});
    Path path = *ready;
    paths.erase(ready);
    if (follow(path))
      return true;
  }
  return false;
}

void Warp::park(Path path) {
  if (path.lanes == 0)
    return;
  auto at = std::ranges::lower_bound(paths, path.next, {}, &Path::next);
  if (at != paths.end() && at->next == path.next)
    at->lanes |= path.lanes;
  else
    paths.insert(at, path);
}

/// A warp-wide action waits for all its members that have not exited.
bool Warp::canProceed(const Instruction &instruction, LaneMask lanes) const {
  if (instruction.action < Action::Shuffle ||
      instruction.action > Action::Barrier)
    return true;
  uint64_t members = registers[instruction.sources[3]][std::countr_zero(lanes)];
  return (members & live & ~lanes) == 0;
}

LaneMask Warp::lanesWhere(Register predicate) const {
  const Lanes &values = registers[predicate];
  LaneMask mask = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    mask |= static_cast<LaneMask>(values[lane] & 1) << lane;
  return mask;
}

/// Runs until the path branches, waits, or meets another. Returns whether it
/// passed a barrier.
bool Warp::follow(Path path) {
  auto ahead = std::ranges::upper_bound(paths, path.next, {}, &Path::next);
  size_t meeting = ahead == paths.end() ? kernel.code.size() : ahead->next;
  for (; path.next != meeting; ++path.next) {
    const Instruction &instruction = kernel.code[path.next];
    if (!canProceed(instruction, path.lanes))
      break;
    LaneMask lanes = path.lanes;
    if (instruction.guard != ZeroRegister)
      lanes &= lanesWhere(instruction.guard);
    if (lanes == 0)
      continue;

    switch (instruction.action) {
    case Action::Compute:
      compute(instruction, lanes);
      break;
    case Action::Load:
    case Action::Store:
    case Action::Atomic:
      accessMemory(instruction, lanes);
      break;
    case Action::Shuffle:
      shuffle(instruction, lanes);
      break;
    case Action::Ballot: {
      LaneMask votes = lanes & lanesWhere(instruction.sources[0]);
      forEachLane(lanes, [&](unsigned lane) {
        registers[instruction.data[0]][lane] =
            votes & registers[instruction.sources[3]][lane];
      });
      break;
    }
    case Action::SyncWarp:
      break;
    case Action::Barrier:
      park({path.next + 1, path.lanes});
      return true;
    case Action::Branch:
      if (grid.branchesLeft-- == 0)
        trap(instruction, std::countr_zero(lanes),
             {CUDA_ERROR_LAUNCH_TIMEOUT, "the kernel does not seem to end"});
      park({instruction.immediate, lanes});
      park({path.next + 1, path.lanes & ~lanes});
      return false;
    case Action::Exit:
      live &= ~lanes;
      park({path.next + 1, path.lanes & ~lanes});
      return false;
    case Action::Trap:
      trap(instruction, std::countr_zero(lanes),
           {CUDA_ERROR_LAUNCH_FAILED, "the kernel executed 'trap'"});
    }
  }
  park(path);
  return false;
}

void Warp::compute(const Instruction &instruction, LaneMask lanes) {
  auto [a, b, c, d] = instruction.sources;
  Register target = instruction.data[0];
  // Lanes that have exited may be overwritten.
  bool isDirect =
      lanes == live && target != a && target != b && target != c && target != d;
  Lanes scratch;
  uint64_t *result = registers[target].data();

  constexpr int hostModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                               FE_UPWARD};
  Rounding rounding = instruction.modes.rounding;
  if (rounding != Rounding::Nearest)
    std::fesetround(hostModes[static_cast<int>(rounding)]);
  instruction.function(instruction.modes, registers[a].data(),
                       registers[b].data(), registers[c].data(),
                       registers[d].data(), isDirect ? result : scratch.data());
  if (rounding != Rounding::Nearest)
    std::fesetround(FE_TONEAREST);

  if (isDirect)
    return;
  for (uint64_t lane = 0; lane < warpSize; ++lane) {
    uint64_t keep = (uint64_t{lanes} >> lane & 1) - 1;
    result[lane] = (result[lane] & keep) | (scratch[lane] & ~keep);
  }
}

void Warp::shuffle(const Instruction &instruction, LaneMask lanes) {
  Lanes values = registers[instruction.sources[0]];
  auto mode = static_cast<ShuffleMode>(instruction.modes.variant);
  forEachLane(lanes, [&](unsigned lane) {
    auto operand = [&](int index) {
      return static_cast<LaneMask>(registers[instruction.sources[index]][lane]);
    };
    LaneMask members = operand(3);
    if (!(members >> lane & 1))
      trap(instruction, lane,
           {CUDA_ERROR_ILLEGAL_INSTRUCTION,
            "the lane is not a member of its shuffle"});
    int self = static_cast<int>(lane),
        delta = static_cast<int>(operand(1) & 31);
    int segment = static_cast<int>(operand(2) >> 8 & 31);
    int bound =
        (self & segment) | (static_cast<int>(operand(2) & 31) & ~segment);
    int source = mode == ShuffleMode::Up     ? self - delta
                 : mode == ShuffleMode::Down ? self + delta
                 : mode == ShuffleMode::Butterfly
                     ? self ^ delta
                     : (self & segment) | (delta & ~segment);
    bool inRange = mode == ShuffleMode::Up ? source >= bound : source <= bound;
    if (!inRange)
      source = self;
    registers[instruction.data[0]][lane] =
        (lanes & members) >> source & 1 ? values[source] : garbageWord;
    registers[instruction.data[1]][lane] = inRange;
  });
}

void Warp::trap(const Instruction &instruction, unsigned lane,
                const Failure &cause) const {
  fail(cause.code, cause.message, " (PTX line ", instruction.line, ", block ",
       block, ", thread ", firstThread + lane, ")");
}

} // namespace shardfit::standin
