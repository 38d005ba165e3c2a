//===- Borrowing.cpp - Temporaries in idle homes --------------------------===//

#include "Borrowing.h"

#include "RangeMax.h"
#include "StorageLoads.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

using namespace shardfit;

static constexpr int none = TaskGraph::none;

namespace {
/// A home is idle strictly between two steps.
struct IdleSpan {
  int after, before, home;
  bool operator<(const IdleSpan &other) const {
    return std::tie(before, home) < std::tie(other.before, other.home);
  }
};

/// The idle spans of homes of one size, filed under the earliest borrower that
/// starts after them.
class Lender {
public:
  /// `starts` holds the first step of every possible borrower, sorted.
  explicit Lender(std::vector<int> starts)
      : starts(std::move(starts)), slots(this->starts.size()),
        latestEnd(std::vector<int64_t>(slots.size())) {}

  void offer(IdleSpan span) {
    int slot = slotAfter(span.after);
    if (slot == std::ssize(slots))
      return;
    slots[slot].insert(span);
    refresh(slot);
  }

  /// Takes the steps out of a span that fits closely. Returns its home or none.
  int lend(int first, int last) {
    int slot = latestEnd.findLastAbove(slotAfter(first - 1), last);
    if (slot < 0)
      return none;
    IdleSpan span =
        slots[slot].extract(slots[slot].lower_bound({0, last + 1, 0})).value();
    refresh(slot);
    offer({span.after, first, span.home});
    offer({last, span.before, span.home});
    return span.home;
  }

private:
  int slotAfter(int step) const {
    return static_cast<int>(std::ranges::upper_bound(starts, step) -
                            starts.begin());
  }

  void refresh(int slot) {
    int end = slots[slot].empty() ? 0 : slots[slot].rbegin()->before;
    latestEnd.add(slot, slot, end - latestEnd.max(slot, slot));
  }

  std::vector<int> starts;
  std::vector<std::set<IdleSpan>> slots;
  RangeMax latestEnd;
};
} // namespace

/// By size. A home is idle up to each step that writes it without reading it.
static std::map<int64_t, std::vector<IdleSpan>>
findIdleSpans(const TaskGraph &graph, const StoragePlan &plan, Memory memory) {
  std::map<int64_t, std::vector<IdleSpan>> spans;
  std::vector<int> lastTouch(graph.homes.size(), -1);
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    for (int buffer : plan.steps[step].reads)
      if (buffer < std::ssize(graph.homes))
        lastTouch[buffer] = step;
    for (int buffer : plan.steps[step].writes) {
      if (buffer >= std::ssize(graph.homes))
        continue;
      TaskGraph::Value space = graph.homes[buffer].space;
      if (space.memory == memory && lastTouch[buffer] + 1 < step)
        spans[space.bytes].push_back({lastTouch[buffer], step, buffer});
      lastTouch[buffer] = step;
    }
  }
  return spans;
}

static void chooseLoans(const TaskGraph &graph, const StoragePlan &plan,
                        Memory memory, std::vector<int> &borrowed) {
  auto spans = findIdleSpans(graph, plan, memory);
  if (spans.empty())
    return;
  std::vector<Allocation> lives = findTemporaryLives(graph, plan, memory);
  RangeMax loads(computeLoads(graph, plan, memory));

  std::vector<int> borrowers;
  std::vector<std::pair<int64_t, int>> pressure(lives.size());
  std::map<int64_t, std::vector<int>> starts;
  for (int index = 0; index < std::ssize(lives); ++index) {
    const Allocation &life = lives[index];
    if (!life.takesSpace() || !spans.contains(life.bytes))
      continue;
    borrowers.push_back(index);
    pressure[index] = {loads.max(life.first, life.last),
                       life.last - life.first};
    starts[life.bytes].push_back(life.first);
  }
  std::ranges::sort(borrowers, std::greater<>(), [&](int index) {
    return std::pair(pressure[index], -index);
  });

  std::map<int64_t, Lender> lenders;
  for (auto &[bytes, steps] : starts) {
    std::ranges::sort(steps);
    Lender &lender = lenders.emplace(bytes, std::move(steps)).first->second;
    for (IdleSpan span : spans[bytes])
      lender.offer(span);
  }
  for (int index : borrowers) {
    const Allocation &life = lives[index];
    borrowed[index] = lenders.at(life.bytes).lend(life.first, life.last);
    if (borrowed[index] != none)
      loads.add(life.first, life.last, -life.bytes);
  }

  int64_t peak = loads.max(0, static_cast<int>(plan.steps.size()) - 1);
  for (int index : std::views::reverse(borrowers)) {
    const Allocation &life = lives[index];
    if (borrowed[index] == none ||
        loads.max(life.first, life.last) + life.bytes > peak)
      continue;
    borrowed[index] = none;
    loads.add(life.first, life.last, life.bytes);
  }
}

void shardfit::borrowIdleHomes(const TaskGraph &graph, StoragePlan &plan) {
  std::vector<int> buffers(plan.temporaries.size(), none);
  for (Memory memory : {Memory::Device, Memory::Host})
    chooseLoans(graph, plan, memory, buffers);

  int homeCount = static_cast<int>(graph.homes.size());
  std::vector<TaskGraph::Value> kept;
  for (size_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index] != none)
      continue;
    buffers[index] = homeCount + static_cast<int>(kept.size());
    kept.push_back(plan.temporaries[index]);
  }
  plan.temporaries = std::move(kept);
  for (StoragePlan::Step &step : plan.steps)
    for (std::vector<int> *list : {&step.reads, &step.writes})
      for (int &buffer : *list)
        if (buffer >= homeCount)
          buffer = buffers[buffer - homeCount];
}
