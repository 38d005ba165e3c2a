//===- SavedValues.cpp - What one loop keeps for another ------------------===//
//
// The source's side of the cut holds the values that the later loop needs and
// the ops that it recomputes. The edge from a value to its producer costs what
// saving the value does, and the edge from an op to the sink what running it
// does. The host link gets a price too, raised until its load fits.
//
//===----------------------------------------------------------------------===//

#include "shardfit/Fitter/SavedValues.h"

#include "MinCut.h"

#include <algorithm>
#include <cmath>

using namespace shardfit;

using Saved = SavedValues::Saved;

static constexpr double noLink = HUGE_VAL;
static constexpr int linkBisections = 10;

static int64_t keptBytes(const LoopRound::Value &value, bool isSplit) {
  return isSplit ? value.bytes / value.parts : value.bytes;
}

static double linkSecondsOf(const LoopRound::Value &value, bool isSplit) {
  return isSplit ? value.linkSeconds / static_cast<double>(value.parts)
                 : value.linkSeconds;
}

static double secondsOf(const LoopRound::Value &value, Saved saved) {
  return saved.isSplit ? value.splitSeconds : value.keepSeconds;
}

/// The cheapest way to save a value, and its cost.
static std::pair<Saved, double> chooseWay(const LoopRound &round, int index,
                                          double bytePrice, double linkPrice) {
  const LoopRound::Value &value = round.values[index];
  std::pair<Saved, double> best{{index}, HUGE_VAL};
  for (bool isOnHost : {false, true}) {
    for (bool isSplit : {false, true}) {
      if ((isSplit && (value.parts == 1 || bytePrice == 0)) ||
          (isOnHost && (value.isFixed || linkPrice == noLink)))
        continue;
      Saved way{index, isSplit, isOnHost};
      double cost =
          secondsOf(value, way) +
          (isOnHost
               ? linkPrice * linkSecondsOf(value, isSplit)
               : bytePrice * static_cast<double>(keptBytes(value, isSplit)));
      if (cost < best.second)
        best = {way, cost};
    }
  }
  return best;
}

static void addUp(const LoopRound &round, SavedValues &result) {
  result = {std::move(result.saved), std::move(result.recomputed)};
  for (int op : result.recomputed)
    result.seconds += round.ops[op].seconds;
  for (Saved saved : result.saved) {
    const LoopRound::Value &value = round.values[saved.value];
    result.seconds += secondsOf(value, saved);
    (saved.isOnHost ? result.hostBytes : result.deviceBytes) +=
        keptBytes(value, saved.isSplit);
    result.linkSeconds +=
        saved.isOnHost ? linkSecondsOf(value, saved.isSplit) : 0;
  }
}

static SavedValues cutAt(const LoopRound &round, double bytePrice,
                         double linkPrice) {
  int firstValue = MinCut::sink + 1;
  int firstOp = firstValue + static_cast<int>(round.values.size());
  MinCut network(firstOp + static_cast<int>(round.ops.size()));
  for (int index = 0; index < std::ssize(round.values); ++index) {
    const LoopRound::Value &value = round.values[index];
    if (value.isNeeded)
      network.addEdge(MinCut::source, firstValue + index, HUGE_VAL);
    network.addEdge(firstValue + index,
                    value.producer == LoopRound::none
                        ? MinCut::sink
                        : firstOp + value.producer,
                    chooseWay(round, index, bytePrice, linkPrice).second);
  }
  for (int index = 0; index < std::ssize(round.ops); ++index) {
    const LoopRound::Op &op = round.ops[index];
    network.addEdge(firstOp + index, MinCut::sink,
                    bytePrice > 0 || op.isLight ? op.seconds : HUGE_VAL);
    for (int value : op.reads)
      network.addEdge(firstOp + index, firstValue + value, HUGE_VAL);
  }

  std::vector<bool> isLater = network.solve();
  SavedValues result;
  for (int index = 0; index < std::ssize(round.ops); ++index)
    if (isLater[firstOp + index])
      result.recomputed.push_back(index);
  for (int index = 0; index < std::ssize(round.values); ++index)
    if (int producer = round.values[index].producer;
        isLater[firstValue + index] &&
        (producer == LoopRound::none || !isLater[firstOp + producer]))
      result.saved.push_back(
          chooseWay(round, index, bytePrice, linkPrice).first);
  addUp(round, result);
  return result;
}

SavedValues shardfit::chooseSavedValues(const LoopRound &round,
                                        const SavingPolicy &policy) {
  SavedValues best = cutAt(round, policy.pricePerByte, noLink);
  if (policy.linkShare == 0)
    return best;
  auto fitsLink = [&](const SavedValues &choice) {
    return choice.linkSeconds <= policy.linkShare * round.seconds &&
           choice.hostBytes <= policy.hostBytes;
  };

  // Above this price, no value would rather be on the host.
  double high = 0, low = 0;
  for (const LoopRound::Value &value : round.values)
    if (value.linkSeconds > 0)
      high = std::max(high, policy.pricePerByte *
                                static_cast<double>(value.bytes) /
                                value.linkSeconds);
  for (int step = 0; step < linkBisections; ++step) {
    double price = (low + high) / 2;
    SavedValues tried = cutAt(round, policy.pricePerByte, price);
    if (fitsLink(tried)) {
      best = std::move(tried);
      high = price;
    } else {
      low = price;
    }
  }

  // Values of one size all flip at one price, which may leave the link idle.
  std::vector<size_t> order(best.saved.size());
  for (size_t index = 0; index < order.size(); ++index)
    order[index] = index;
  std::ranges::sort(order, {}, [&](size_t index) {
    Saved saved = best.saved[index];
    return std::pair(-keptBytes(round.values[saved.value], saved.isSplit),
                     index);
  });
  int64_t worthwhile = (best.deviceBytes + best.hostBytes) / 64;
  for (size_t index : order) {
    Saved &saved = best.saved[index];
    const LoopRound::Value &value = round.values[saved.value];
    if (saved.isOnHost || value.isFixed ||
        keptBytes(value, saved.isSplit) < worthwhile)
      continue;
    SavedValues tried = best;
    tried.saved[index].isOnHost = true;
    addUp(round, tried);
    if (fitsLink(tried))
      best = std::move(tried);
  }
  return best;
}
