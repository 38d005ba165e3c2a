//===- Text.cpp - A plan for people ---------------------------------------===//

#include "shardfit/Report/Plan.h"
#include "shardfit/Support/ByteSize.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace shardfit;
using llvm::formatv;

static std::string formatSeconds(double seconds) {
  if (seconds >= 1)
    return formatv("{0:f2} s", seconds);
  if (seconds >= 1e-3)
    return formatv("{0:f2} ms", seconds * 1e3);
  return formatv("{0:f0} us", seconds * 1e6);
}

/// A name from the program must not steer the terminal or forge a line.
static std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

static void printRow(llvm::raw_ostream &os, llvm::StringRef name, int64_t bytes,
                     const std::string &remark = "") {
  std::string row =
      formatv("  {0,-34} {1,10}  {2}", name, formatByteSize(bytes), remark);
  os << printable(llvm::StringRef(row).rtrim().str()) << '\n';
}

std::string Profile::Buffer::describe() const {
  // In the order of BufferRole.
  static constexpr const char *roles[] = {"argument",  "result",     "constant",
                                          "temporary", "recomputed", "received",
                                          "uploaded",  "workspace"};
  return (name.empty() ? roles[static_cast<size_t>(role)] : name) +
         (shape.empty() ? "" : ", " + shape);
}

static void printHolders(llvm::raw_ostream &os, const Plan &plan,
                         size_t mostShown) {
  if (!plan.largestBuffers.empty())
    os << "Largest at the peak\n";
  for (const Plan::Buffer &buffer :
       llvm::ArrayRef(plan.largestBuffers).take_front(mostShown)) {
    bool isSplit =
        buffer.sharding.find_first_not_of("[]{}, ") != std::string::npos;
    os << printable(
              formatv("  {0,10}  {1}{2}{3}{4}{5}", formatByteSize(buffer.bytes),
                      buffer.describe(), isSplit ? " in " : "",
                      isSplit ? buffer.sharding : "",
                      buffer.location.empty() ? "" : " at ", buffer.location))
       << '\n';
  }
}

static void printRemedies(llvm::raw_ostream &os, const Plan &plan) {
  constexpr const char *row = "  {0,10}  {1,10}  {2,-4}  {3,-7}  {4}\n";
  if (plan.remedies.empty())
    return;
  os << "Remedies, the best first, each against that leanest plan\n"
     << formatv(row, "saves", "step", "fits", "results", "remedy and caveat");
  for (const Plan::Remedy &remedy : plan.remedies) {
    os << formatv(row, formatByteSize(remedy.savedBytes),
                  (remedy.addedSeconds <= -0.5e-6 ? "-" : "+") +
                      formatSeconds(std::abs(remedy.addedSeconds)),
                  remedy.makesItFit ? "yes" : "no",
                  remedy.changesResults ? "change" : "same",
                  printable(remedy.text) +
                      (remedy.isEstimate ? " (figures are estimates)" : ""))
       << formatv(row, "", "", "", "", "  " + printable(remedy.caveat));
  }
}

static std::string summarize(const std::vector<Plan::Measure> &measures) {
  std::vector<std::string> parts;
  parts.reserve(measures.size());
  for (const Plan::Measure &measure : measures)
    parts.push_back(formatByteSize(measure.bytes) + " " + measure.kind);
  return llvm::join(parts, ", ");
}

std::string shardfit::formatPlanText(const Plan &plan) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << plan.devices << (plan.devices == 1 ? " device" : " devices");
  if (!plan.mesh.empty())
    os << " (" << printable(plan.mesh) << ")";
  os << ", priced on " << printable(plan.hardware) << "\nMemory of a device\n";
  printRow(
      os, "peak", plan.peakDeviceBytes,
      (plan.peakDeviceBytes <= plan.budgetBytes ? "fits " : "does not fit ") +
          formatByteSize(plan.budgetBytes));
  printRow(os, "  arguments and results", plan.signatureBytes);
  if (plan.constantBytes > 0)
    printRow(os, "  constants", plan.constantBytes);
  printRow(os, "  temporaries", plan.arenaBytes);
  printRow(os, "on the host", plan.peakHostBytes);

  if (!plan.measures.empty())
    os << (plan.fits() ? "Done to fit\n" : "Done to save memory\n");
  for (const Plan::Measure &measure : plan.measures)
    printRow(os, formatv("{0,3} x {1}", measure.count, measure.kind).str(),
             measure.bytes);
  if (!plan.transfers.empty())
    os << "Transfers of a device in a step\n";
  for (const Plan::Transfers &row : plan.transfers)
    printRow(os,
             formatv("{0,3} x {1} {2}", row.count, row.kind, row.axes).str(),
             row.bytes);
  const Prediction &time = plan.prediction;
  os << "Predicted step: " << formatSeconds(time.stepSeconds) << ", of which "
     << formatSeconds(time.exposedTransferSeconds)
     << " waiting for transfers\n";
  if (plan.hasUnknownTripCount)
    os << "A loop of unknown length is counted once.\n";
  if (!plan.fits())
    return text;
  printHolders(os, plan, 5);
  for (const Plan::Remedy &remedy : plan.remedies)
    if (!remedy.changesResults)
      os << "To save about " << formatByteSize(remedy.savedBytes)
         << (plan.measures.empty() ? ", " : " of what it needs as written, ")
         << printable(remedy.text) << ".\n";
  return text;
}

/// Rounded up, so that it can be given as the budget.
static std::string formatBudget(int64_t bytes) {
  for (int64_t shown = bytes;; shown += shown / 2000 + 1) {
    std::string text = formatByteSize(shown);
    if (Result<int64_t> read = parseByteSize(text); !read || *read >= bytes)
      return text;
  }
}

std::string shardfit::formatSweep(const Plan &plan) {
  constexpr const char *row = "  {0,10}  {1,10}  {2,7}  {3}\n";
  constexpr double mostRows = 24;
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "Step time against budget\n"
     << formatv(row, "budget", "step", "", "plan");
  if (plan.sweep.empty())
    return text;
  const Plan::SweepPoint &first = plan.sweep.front(), &last = plan.sweep.back();
  double spacing = std::pow(static_cast<double>(last.budgetBytes + 1) /
                                static_cast<double>(first.budgetBytes + 1),
                            1 / mostRows);
  double next = HUGE_VAL;
  for (const Plan::SweepPoint &point : plan.sweep) {
    auto budget = static_cast<double>(point.budgetBytes);
    if (&point != &first && &point != &last &&
        (budget > next ||
         formatBudget(point.budgetBytes) == formatBudget(last.budgetBytes)))
      continue;
    next = budget * std::min(spacing, 0.99);
    std::string what = summarize(point.measures);
    if (what.empty())
      what = &point == &first ? "as written" : "reordered";
    os << formatv(row, formatBudget(point.budgetBytes),
                  formatSeconds(point.stepSeconds),
                  formatv("{0:f2}x", first.stepSeconds > 0
                                         ? point.stepSeconds / first.stepSeconds
                                         : 1)
                      .str(),
                  what);
  }
  return text;
}

std::string shardfit::formatOverBudget(const Plan &plan) {
  std::string text;
  llvm::raw_string_ostream os(text);
  bool isHost = plan.peakHostBytes > plan.hostBudgetBytes;
  int64_t peak = isHost ? plan.peakHostBytes : plan.peakDeviceBytes;
  int64_t budget = isHost ? plan.hostBudgetBytes : plan.budgetBytes;
  os << "the step needs " << formatByteSize(peak)
     << (isHost ? " of host memory for" : " on") << " each device, which is "
     << formatByteSize(peak - budget) << " over the budget of "
     << formatByteSize(budget) << "\nThe least budget that fits is "
     << (isHost ? "--host-memory-budget " : "--memory-budget ") << peak << '\n';
  if (!isHost) {
    printHolders(os, plan, plan.largestBuffers.size());
    printRemedies(os, plan);
  }
  text.pop_back();
  return text;
}

std::string shardfit::formatExplanation(const Plan &plan) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << (plan.collectives.empty() ? "No collectives.\n"
                                  : "Collectives, in order\n");
  auto printSide = [&](llvm::StringRef side, const std::string &sharding,
                       const std::vector<std::string> &origins) {
    os << printable(formatv("    {0,-4} {1}{2}{3}", side, sharding,
                            origins.empty() ? "" : ", because of ",
                            llvm::join(origins, "; ")))
       << '\n';
  };
  for (const Plan::Explanation &one : plan.collectives) {
    const Plan::Transfers &moved = one.transfers;
    os << printable(formatv("  {0}: {1} {2}, {3}", one.location, moved.kind,
                            moved.axes, formatByteSize(moved.bytes)));
    if (moved.count != 1)
      os << " in " << moved.count << " runs";
    os << '\n';
    if (one.from.empty()) {
      os << "    the op itself needs elements of other devices\n";
      continue;
    }
    printSide("from", one.from, one.fromOrigins);
    printSide("to", one.to, one.toOrigins);
  }
  return text;
}
