//===- Oracle.cpp - The quickest plan, by trying them all -----------------===//
//
// A shortest path by A*, over the set of values on the device and the set on
// the host. An output costs no memory, so it stays on the device once it is
// made.
//
//===----------------------------------------------------------------------===//

#include "Oracle.h"

#include "shardfit/Sharding/CostModel.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

using namespace shardfit;

namespace {
using Set = uint32_t;

class Oracle {
public:
  Oracle(const Step::Block &block, const Hardware &hardware, int64_t budget,
         bool offloads);

  std::optional<double> search() &&;

private:
  static constexpr int hostShift = 16;

  int64_t sumBytes(Set set) const;
  Set setOf(const std::vector<int> &values) const;
  double boundTimeLeft(Set state) const;
  bool canEachTaskRun() const;
  void reach(Set state, double seconds);
  void runTask(size_t index, Set state, double seconds);
  void moveValue(size_t value, Set state, double seconds);

  const Step::Block &block;
  const Hardware &hardware;
  int64_t budget;
  bool offloads;
  /// By value. An argument has no bit, and an output no bytes.
  std::vector<Set> bits;
  std::vector<int64_t> bytes;
  Set outputs = 0;

  std::unordered_map<Set, double> soonest;
  /// The least time at the end, the time so far, and the state.
  using Entry = std::tuple<double, double, Set>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
};
} // namespace

Oracle::Oracle(const Step::Block &block, const Hardware &hardware,
               int64_t budget, bool offloads)
    : block(block), hardware(hardware), budget(budget), offloads(offloads),
      bits(block.graph.values.size()), bytes(bits.size()) {
  int count = 0;
  for (const TaskGraph::Task &task : block.graph.tasks) {
    for (int value : task.writes) {
      bits[value] = 1U << count++;
      bytes[value] = block.graph.values[value].bytes;
    }
  }
  for (const TaskGraph::Home &home : block.graph.homes) {
    if (home.output == TaskGraph::none)
      continue;
    outputs |= bits[home.output];
    bytes[home.output] = 0;
  }
}

int64_t Oracle::sumBytes(Set set) const {
  int64_t sum = 0;
  for (size_t value = 0; value < bits.size(); ++value)
    sum += (set & bits[value]) != 0 ? bytes[value] : 0;
  return sum;
}

Set Oracle::setOf(const std::vector<int> &values) const {
  Set set = 0;
  for (int value : values)
    set |= bits[value];
  return set;
}

/// A value that is wanted, and is nowhere, takes a run of its task.
double Oracle::boundTimeLeft(Set state) const {
  Set wanted = outputs, held = state | state >> hostShift;
  double seconds = 0;
  for (size_t task = block.work.size(); task-- > 0;) {
    if ((setOf(block.graph.tasks[task].writes) & wanted & ~held) == 0)
      continue;
    seconds += block.work[task].seconds;
    wanted |= setOf(block.graph.tasks[task].reads);
  }
  return seconds;
}

/// Spares a search of every state when one task alone passes the budget.
bool Oracle::canEachTaskRun() const {
  return std::ranges::all_of(block.graph.tasks, [&](const auto &task) {
    Set held =
        setOf(task.reads) | (task.inPlace.empty() ? setOf(task.writes) : 0);
    return sumBytes(held) + task.scratchBytes <= budget;
  });
}

void Oracle::reach(Set state, double seconds) {
  auto [entry, isNew] = soonest.emplace(state, seconds);
  if (!isNew && entry->second <= seconds)
    return;
  entry->second = seconds;
  queue.emplace(seconds + boundTimeLeft(state), seconds, state);
}

void Oracle::runTask(size_t index, Set state, double seconds) {
  const TaskGraph::Task &task = block.graph.tasks[index];
  if ((setOf(task.reads) & ~state) != 0)
    return;
  auto finish = [&](Set after) {
    if (sumBytes(after) + task.scratchBytes <= budget)
      reach(after, seconds + block.work[index].seconds);
  };
  Set after = state | setOf(task.writes);
  finish(after);
  for (const TaskGraph::InPlace &link : task.inPlace) {
    int from = task.reads[link.read];
    if (bytes[from] > 0 && bytes[from] == bytes[task.writes[link.write]] &&
        std::ranges::count(task.reads, from) == 1)
      finish(after & ~bits[from]);
  }
}

void Oracle::moveValue(size_t value, Set state, double seconds) {
  Set onDevice = bits[value], onHost = bits[value] << hostShift;
  double copied = seconds + hostCopySeconds(hardware, bytes[value]);
  if ((state & onDevice) != 0) {
    reach(state & ~onDevice, seconds);
    if (offloads)
      reach(state | onHost, copied);
  } else if ((state & onHost) != 0 && sumBytes(state | onDevice) <= budget) {
    reach(state | onDevice, copied);
  }
}

std::optional<double> Oracle::search() && {
  if (canEachTaskRun())
    reach(0, 0);
  while (!queue.empty()) {
    auto [bound, seconds, state] = queue.top();
    queue.pop();
    if ((state & outputs) == outputs)
      return seconds;
    if (seconds > soonest[state])
      continue;
    for (size_t task = 0; task < block.work.size(); ++task)
      runTask(task, state, seconds);
    for (size_t value = 0; value < bytes.size(); ++value)
      if (bytes[value] > 0)
        moveValue(value, state, seconds);
  }
  return std::nullopt;
}

std::optional<double> test::searchExhaustively(const Step::Block &block,
                                               const Hardware &hardware,
                                               int64_t budget, bool offloads) {
  return Oracle(block, hardware, budget, offloads).search();
}
