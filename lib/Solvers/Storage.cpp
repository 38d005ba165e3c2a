//===- Storage.cpp - From values to the buffers that hold them ------------===//

#include "shardfit/Solvers/Storage.h"

#include "Borrowing.h"
#include "HomeClaims.h"

#include <numeric>

using namespace shardfit;

static constexpr int none = TaskGraph::none;

namespace {
/// Plays the tasks in order, knowing which buffer holds each value.
class StorageAssigner {
public:
  StorageAssigner(const TaskGraph &graph, std::span<const int> order);
  StoragePlan assign() &&;

private:
  bool isHome(int buffer) const { return buffer < std::ssize(graph.homes); }
  TaskGraph::Value getSpace(int buffer) const {
    return isHome(buffer) ? graph.homes[buffer].space
                          : plan.temporaries[buffer - graph.homes.size()];
  }
  bool isLastUse(int value) const {
    return readsLeft[value] == 1 && !uses[value].isOutput;
  }
  int addTemporary(TaskGraph::Value space);
  void addCopy(int from, int to);
  void moveToTemporary(int value);
  bool canHold(int buffer, int value, int until) const;

  int prepareRequiredUpdate(int from, int to);
  int chooseBuffer(int value);
  void addTask(int index);

  bool isVacant(int home) const;
  bool staysInPlace(int value) const;
  void deliverFrom(int home);
  void deliverTheRest();

  const TaskGraph &graph;
  std::span<const int> order;
  std::vector<ValueUse> uses;
  HomeClaims claims;
  StoragePlan plan;

  // By value.
  std::vector<int> location, readsLeft, deliveriesLeft;
  std::vector<std::vector<int>> destinations;
  std::vector<bool> isOverwritten;
  // By home.
  std::vector<int> holder;
  std::vector<bool> awaitsDelivery;
  bool tasksAreDone = false;
};
} // namespace

StorageAssigner::StorageAssigner(const TaskGraph &graph,
                                 std::span<const int> order)
    : graph(graph), order(order), uses(findValueUses(graph, order)),
      claims(claimHomes(graph, order, uses)), deliveriesLeft(uses.size()),
      destinations(uses.size()), isOverwritten(uses.size()),
      awaitsDelivery(graph.homes.size()) {
  for (const ValueUse &use : uses) {
    location.push_back(use.inputHome);
    readsLeft.push_back(use.readCount);
  }
  for (int index = 0; index < std::ssize(graph.homes); ++index) {
    const TaskGraph::Home &home = graph.homes[index];
    holder.push_back(home.input);
    if (home.output == none || home.output == home.input ||
        claims.homeOf[home.output] == index)
      continue;
    awaitsDelivery[index] = true;
    destinations[home.output].push_back(index);
    ++deliveriesLeft[home.output];
  }
}

int StorageAssigner::addTemporary(TaskGraph::Value space) {
  plan.temporaries.push_back(space);
  return static_cast<int>(graph.homes.size() + plan.temporaries.size()) - 1;
}

void StorageAssigner::addCopy(int from, int to) {
  plan.steps.push_back({none, {from}, {to}});
}

void StorageAssigner::moveToTemporary(int value) {
  int temporary = addTemporary(getSpace(location[value]));
  addCopy(location[value], temporary);
  location[value] = temporary;
}

/// A donated home serves as scratch only until its output needs it.
bool StorageAssigner::canHold(int buffer, int value, int until) const {
  return isSameSpace(getSpace(buffer), graph.values[value]) &&
         (!isHome(buffer) || until < claims.keptFrom[buffer]);
}

/// Returns a buffer that holds `from` and may be overwritten with `to`.
int StorageAssigner::prepareRequiredUpdate(int from, int to) {
  int source = location[from], buffer = claims.homeOf[to];
  if (buffer == source) {
    if (!isLastUse(from))
      moveToTemporary(from);
    return buffer;
  }
  if (buffer == none) {
    if (isLastUse(from) && canHold(source, to, uses[to].needed))
      return source;
    buffer = addTemporary(graph.values[to]);
  }
  addCopy(source, buffer);
  return buffer;
}

int StorageAssigner::chooseBuffer(int value) {
  if (claims.homeOf[value] != none)
    return claims.homeOf[value];
  int chosen = none;
  for (int source : uses[value].sources)
    if (!isOverwritten[source] &&
        canHold(location[source], value, uses[value].storageNeeded) &&
        (chosen == none || isHome(location[source])))
      chosen = source;
  if (chosen == none)
    return addTemporary(graph.values[value]);
  isOverwritten[chosen] = true;
  return location[chosen];
}

void StorageAssigner::addTask(int index) {
  const TaskGraph::Task &task = graph.tasks[index];
  StoragePlan::Step step{index, std::vector<int>(task.reads.size(), none),
                         std::vector<int>(task.writes.size(), none)};
  for (const TaskGraph::InPlace &link : task.inPlace) {
    if (!link.required || step.writes[link.write] != none)
      continue;
    int from = task.reads[link.read];
    step.reads[link.read] = step.writes[link.write] =
        prepareRequiredUpdate(from, task.writes[link.write]);
    --readsLeft[from];
  }
  for (size_t read = 0; read < task.reads.size(); ++read) {
    if (step.reads[read] != none)
      continue;
    step.reads[read] = location[task.reads[read]];
    --readsLeft[task.reads[read]];
  }
  for (size_t write = 0; write < task.writes.size(); ++write) {
    int value = task.writes[write];
    if (step.writes[write] == none)
      step.writes[write] = chooseBuffer(value);
    location[value] = step.writes[write];
    if (isHome(location[value]))
      holder[location[value]] = value;
  }
  plan.steps.push_back(std::move(step));

  for (int value : task.reads)
    deliverFrom(location[value]);
  for (int value : task.writes)
    for (int home : destinations[value])
      deliverFrom(home);
}

bool StorageAssigner::isVacant(int home) const {
  int value = holder[home];
  return value == none || location[value] != home ||
         (readsLeft[value] == 0 && deliveriesLeft[value] == 0);
}

bool StorageAssigner::staysInPlace(int value) const {
  if (!isHome(location[value]))
    return false;
  int output = graph.homes[location[value]].output;
  return output == none || output == value;
}

/// Copies `home`'s output into it if that is possible and frees a buffer, then
/// does the same for the home that the output has left.
void StorageAssigner::deliverFrom(int home) {
  while (isHome(home) && awaitsDelivery[home] && isVacant(home)) {
    int value = graph.homes[home].output, source = location[value];
    if (source == none || (!tasksAreDone && staysInPlace(value)))
      return;
    addCopy(source, home);
    awaitsDelivery[home] = false;
    holder[home] = value;
    --deliveriesLeft[value];
    if (isSameSpace(getSpace(home), getSpace(source)))
      location[value] = home;
    home = source;
  }
}

void StorageAssigner::deliverTheRest() {
  tasksAreDone = true;
  for (int home = 0; home < std::ssize(graph.homes); ++home)
    deliverFrom(home);
  // What is left is cycles of homes that each wait for the next.
  for (int home = 0; home < std::ssize(graph.homes); ++home) {
    if (!awaitsDelivery[home])
      continue;
    moveToTemporary(holder[home]);
    deliverFrom(home);
  }
}

StoragePlan StorageAssigner::assign() && {
  for (int task : order)
    addTask(task);
  deliverTheRest();
  borrowIdleHomes(graph, plan);
  return std::move(plan);
}

StoragePlan shardfit::assignStorage(const TaskGraph &graph,
                                    std::span<const int> order) {
  return StorageAssigner(graph, order).assign();
}

StoragePlan shardfit::assignStorage(const TaskGraph &graph) {
  std::vector<int> order(graph.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  return assignStorage(graph, order);
}
