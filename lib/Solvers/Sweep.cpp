//===- Sweep.cpp - List scheduling in either direction of time ------------===//

#include "Sweep.h"

#include "Ledger.h"

#include <algorithm>
#include <array>
#include <queue>
#include <set>

using namespace shardfit;

static constexpr int none = OpGraph::none;
static constexpr int compute = static_cast<int>(Stream::Compute);
/// How many ready ops of a stream are tried.
static constexpr int maxComputeTries = 16, maxTransferTries = 2;
/// Compute from further ahead would hold its results for long, for little gain.
static constexpr int maxFillerDistance = 512;

namespace {
/// Ops are named by their positions in the old order.
class Sweeper {
public:
  explicit Sweeper(const SweepProblem &problem);
  Sweep run() &&;

private:
  struct OpState {
    int stream = 0;
    double seconds = 0;
    /// A transfer can queue behind inputs that are issued; compute is only
    /// issued once they have finished.
    int inputsLeft = 0;
    double inputsReadyAt = 0;
    /// The compute seconds by which it must start so as to hold up nothing.
    double dueAt = 0;
    bool isIssued = false;
  };
  struct TemporaryState {
    bool isLive = false;
    int usersToIssue = 0, usersToFinish = 0;
  };
  struct Bytes {
    int64_t all = 0, hostState = 0;
  };
  struct InFlight {
    double finish;
    int issueCount, position;
    auto operator<=>(const InFlight &) const = default;
  };

  void setDueTimes();
  std::span<const int> getTouched(int position) const {
    return (*problem.touched)[problem.order[position]];
  }
  Bytes countNewBytes(int position) const;
  bool fits(int position, int reservedFor) const;
  int chooseCompute() const;
  int chooseTransfer(int nextCompute) const;
  void useTemporaries(int position);
  void notifySuccessors(int position, bool areCompute, double finish);
  void issue(int position);
  void retire(int position);
  void advanceTo(double time);

  const SweepProblem &problem;
  std::vector<Allocation> lives;
  Ledger memory, hostState;
  /// By node.
  std::vector<int> positions;
  std::vector<OpState> ops;
  std::vector<TemporaryState> temporaries;
  std::array<std::set<int>, streamCount> ready;
  std::array<double, streamCount> freeAt{};
  std::priority_queue<InFlight, std::vector<InFlight>, std::greater<>> inFlight;
  int head = 0;
  double now = 0, computeSeconds = 0;
  Sweep result;
};
} // namespace

std::vector<Allocation> shardfit::findLives(const SweepProblem &problem) {
  std::vector<Allocation> lives(problem.temporaries.size());
  for (int position = 0; position < std::ssize(problem.order); ++position) {
    for (int index : (*problem.touched)[problem.order[position]]) {
      if (lives[index].last < 0)
        lives[index] = {problem.temporaries[index].deviceBytes, 1, position};
      lives[index].last = position;
    }
  }
  return lives;
}

std::vector<int64_t>
shardfit::computeHostStateLoads(const SweepProblem &problem,
                                std::vector<Allocation> lives) {
  for (size_t index = 0; index < lives.size(); ++index)
    if (!problem.temporaries[index].isHostState)
      lives[index].bytes = 0;
  return computeLoads(lives, static_cast<int>(problem.order.size()));
}

Sweeper::Sweeper(const SweepProblem &problem)
    : problem(problem), lives(findLives(problem)),
      memory(computeLoads(lives, static_cast<int>(problem.order.size()))),
      hostState(computeHostStateLoads(problem, lives)),
      positions(problem.order.size()), ops(positions.size()),
      temporaries(lives.size()) {
  for (int position = 0; position < std::ssize(ops); ++position) {
    int node = problem.order[position];
    positions[node] = position;
    OpState &op = ops[position];
    op = {problem.work[node].stream, problem.work[node].seconds,
          static_cast<int>((*problem.predecessors)[node].size())};
    if (op.inputsLeft == 0)
      ready[op.stream].insert(ready[op.stream].end(), position);
    for (int index : getTouched(position))
      temporaries[index].usersToFinish = ++temporaries[index].usersToIssue;
  }
  setDueTimes();
}

void Sweeper::setDueTimes() {
  double total = 0;
  for (OpState &op : ops) {
    op.dueAt = total;
    total += op.stream == compute ? op.seconds : 0;
  }
  std::array<double, streamCount> nextDue{};
  nextDue.fill(total);
  for (int position = static_cast<int>(ops.size()) - 1; position >= 0;
       --position) {
    OpState &op = ops[position];
    if (op.stream == compute)
      continue;
    double &due = nextDue[op.stream];
    for (int node : (*problem.successors)[problem.order[position]])
      due = std::min(due, ops[positions[node]].dueAt);
    op.dueAt = due -= op.seconds;
  }
}

Sweeper::Bytes Sweeper::countNewBytes(int position) const {
  Bytes bytes;
  for (int index : getTouched(position)) {
    if (temporaries[index].isLive)
      continue;
    const OpGraph::Temporary &temporary = problem.temporaries[index];
    bytes.all += temporary.deviceBytes;
    bytes.hostState += temporary.isHostState ? temporary.deviceBytes : 0;
  }
  return bytes;
}

/// Leaves room for the op at `reservedFor`, if that is earlier.
bool Sweeper::fits(int position, int reservedFor) const {
  Bytes bytes = countNewBytes(position), reserved;
  if (reservedFor != none && reservedFor < position)
    reserved = countNewBytes(reservedFor);
  auto isWithin = [&](int64_t budget) {
    return memory.fits(head, position, bytes.all, reserved.all, budget);
  };
  return isWithin(problem.budget) &&
         (hostState.fits(head, position, bytes.hostState, reserved.hostState,
                         problem.hostStateBudget) ||
          isWithin(problem.unavoidableBytes));
}

int Sweeper::chooseCompute() const {
  int tries = 0;
  for (int position : ready[compute]) {
    if (++tries > maxComputeTries || position > head + maxFillerDistance)
      break;
    if (fits(position, none))
      return position;
  }
  return none;
}

/// The earliest transfer that should not wait for the next compute to finish.
int Sweeper::chooseTransfer(int nextCompute) const {
  double seconds = nextCompute == none ? 0 : ops[nextCompute].seconds;
  auto isSoon = [&](double time) {
    return time <= now || time < now + seconds;
  };
  int best = none;
  for (int stream = 0; stream < streamCount; ++stream) {
    if (stream == compute || !isSoon(freeAt[stream]))
      continue;
    int tries = 0;
    for (int position : ready[stream]) {
      if (++tries > maxTransferTries || (best != none && best < position))
        break;
      const OpState &op = ops[position];
      // A transfer that allocates nothing can only free memory by going early.
      bool isWanted = position == head || position < nextCompute ||
                      op.dueAt <= computeSeconds + seconds ||
                      countNewBytes(position).all == 0;
      if (isWanted && isSoon(op.inputsReadyAt) && fits(position, nextCompute)) {
        best = position;
        break;
      }
    }
  }
  return best;
}

void Sweeper::useTemporaries(int position) {
  for (int index : getTouched(position)) {
    TemporaryState &temporary = temporaries[index];
    const Allocation &life = lives[index];
    int64_t state = problem.temporaries[index].isHostState ? life.bytes : 0;
    if (!temporary.isLive) {
      temporary.isLive = true;
      memory.allocate(head, life.first, life.bytes);
      hostState.allocate(head, life.first, state);
    }
    if (--temporary.usersToIssue == 0 && life.last != head) {
      memory.abandon(head, life.last, life.bytes);
      hostState.abandon(head, life.last, state);
    }
  }
  result.peakBytes = std::max(result.peakBytes, memory.getLiveBytes());
}

void Sweeper::notifySuccessors(int position, bool areCompute, double finish) {
  for (int node : (*problem.successors)[problem.order[position]]) {
    OpState &op = ops[positions[node]];
    if ((op.stream == compute) != areCompute)
      continue;
    op.inputsReadyAt = std::max(op.inputsReadyAt, finish);
    if (--op.inputsLeft == 0)
      ready[op.stream].insert(positions[node]);
  }
}

void Sweeper::issue(int position) {
  OpState &op = ops[position];
  double finish = freeAt[op.stream] =
      std::max({now, freeAt[op.stream], op.inputsReadyAt}) + op.seconds;
  ready[op.stream].erase(position);
  result.issued.ops.push_back(problem.order[position]);
  useTemporaries(position);
  notifySuccessors(position, /*areCompute=*/false, finish);
  op.isIssued = true;
  while (head < std::ssize(ops) && ops[head].isIssued)
    ++head;

  if (op.stream != compute) {
    inFlight.push(
        {finish, static_cast<int>(result.issued.ops.size()), position});
    return;
  }
  computeSeconds += op.seconds;
  advanceTo(finish);
  retire(position);
}

void Sweeper::retire(int position) {
  result.finished.push_back(problem.order[position]);
  notifySuccessors(position, /*areCompute=*/true, now);
  for (int index : getTouched(position)) {
    if (--temporaries[index].usersToFinish > 0)
      continue;
    const OpGraph::Temporary &temporary = problem.temporaries[index];
    memory.release(temporary.deviceBytes);
    hostState.release(temporary.isHostState ? temporary.deviceBytes : 0);
    if (temporary.buffer != none && ops[position].stream != compute)
      result.issued.holds.push_back(
          {temporary.buffer, static_cast<int>(result.issued.ops.size())});
  }
}

void Sweeper::advanceTo(double time) {
  now = time;
  for (; !inFlight.empty() && inFlight.top().finish <= now; inFlight.pop())
    retire(inFlight.top().position);
}

Sweep Sweeper::run() && {
  while (head < std::ssize(ops) || !inFlight.empty()) {
    int nextCompute = chooseCompute();
    int transfer = chooseTransfer(nextCompute);
    if (transfer != none)
      issue(transfer);
    else if (nextCompute != none)
      issue(nextCompute);
    else if (!inFlight.empty())
      advanceTo(inFlight.top().finish);
    else
      issue(head);
  }
  result.seconds = now;
  return std::move(result);
}

Sweep shardfit::sweep(const SweepProblem &problem) {
  return Sweeper(problem).run();
}
