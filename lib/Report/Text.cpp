//===- Text.cpp - A plan for people ---------------------------------------===//

#include "shardfit/Report/Plan.h"
#include "shardfit/Support/ByteSize.h"

#include "llvm/Support/FormatVariadic.h"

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

static void printHolders(llvm::raw_ostream &os, const Plan &plan) {
  constexpr size_t mostShown = 5;
  if (!plan.largestBuffers.empty())
    os << "Largest at the peak\n";
  for (const Plan::Buffer &buffer :
       llvm::ArrayRef(plan.largestBuffers).take_front(mostShown))
    os << printable(formatv("  {0,10}  {1}{2}{3}", formatByteSize(buffer.bytes),
                            buffer.description,
                            buffer.location.empty() ? "" : " at ",
                            buffer.location))
       << '\n';
  for (const Plan::Suggestion &suggestion : plan.suggestions)
    os << "To save about " << formatByteSize(suggestion.savedBytes) << ", "
       << suggestion.text << ".\n";
}

std::string shardfit::formatPlanText(const Plan &plan) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << plan.devices << (plan.devices == 1 ? " device" : " devices");
  if (!plan.mesh.empty())
    os << " (" << printable(plan.mesh) << ")";
  os << ", priced on " << printable(plan.hardware) << "\nMemory of a device\n";
  printRow(os, "peak", plan.peakDeviceBytes,
           (plan.fits() ? "fits " : "does not fit ") +
               formatByteSize(plan.budgetBytes));
  printRow(os, "  arguments and results", plan.signatureBytes);
  if (plan.constantBytes > 0)
    printRow(os, "  constants", plan.constantBytes);
  printRow(os, "  temporaries", plan.arenaBytes);
  printRow(os, "on the host", plan.peakHostBytes);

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
  if (plan.fits())
    printHolders(os, plan);
  return text;
}

std::string shardfit::formatOverBudget(const Plan &plan) {
  std::string text;
  llvm::raw_string_ostream os(text);
  int64_t excess = plan.peakDeviceBytes - plan.budgetBytes;
  os << "the step needs " << formatByteSize(plan.peakDeviceBytes)
     << " on each device, which is " << formatByteSize(excess)
     << (excess < 1024 ? "" : " (" + std::to_string(excess) + " bytes)")
     << " over the budget of " << formatByteSize(plan.budgetBytes) << '\n';
  printHolders(os, plan);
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
