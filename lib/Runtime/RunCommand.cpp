//===- RunCommand.cpp - What both run tools do ----------------------------===//

#include "shardfit/Runtime/RunCommand.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/TensorIO.h"
#include "shardfit/Support/ByteSize.h"
#include "shardfit/Support/Files.h"

#include <csignal>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <unistd.h>

using namespace shardfit;
using namespace shardfit::runtime;

namespace {
/// One line on a terminal, which is gone afterwards.
class ProgressLine {
public:
  ProgressLine() = default;
  ~ProgressLine() { show(""); }
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;

  void show(std::string_view text) const {
    if (isTerminal)
      std::cerr << "\r\033[K" << text << std::flush;
  }

private:
  bool isTerminal = isatty(STDERR_FILENO) != 0;
};
} // namespace

/// Finds a mistyped path before a long run, and before another file is written.
static void requireWritable(const std::string &path) {
  if (path.empty() || path == "-")
    return;
  std::error_code ignored;
  std::filesystem::file_status status = std::filesystem::status(path, ignored);
  require(!is_directory(status), "cannot write '", path, "': it is a folder");
  if (is_other(status))
    return;
  std::filesystem::path folder =
      std::filesystem::path(path).parent_path() / ".";
  if (access(folder.c_str(), W_OK) != 0) {
    std::string cause = std::generic_category().message(errno);
    fail("cannot write '", path, "': ", cause);
  }
}

static void checkDestinations(const Manifest &manifest,
                              const RunCommandOptions &options) {
  require(options.outputsPath.empty() ||
              options.outputsPath != options.jsonPath ||
              options.jsonPath == "/dev/null",
          "--outputs and --json name the same file");
  requireWritable(options.outputsPath);
  requireWritable(options.jsonPath);
  std::vector<ElementType> types;
  types.reserve(manifest.results.size());
  for (const TensorInfo &result : manifest.results)
    types.push_back(result.elementType);
  unwrap(checkTensorFormat(options.outputsPath, types));
}

static RunResult runWithProgress(const Artifact &artifact,
                                 const TensorList &inputs, RunOptions options) {
  ProgressLine progress;
  if (!options.onProgress)
    options.onProgress = [&](int64_t stepsDone, int64_t steps) {
      progress.show(stepsDone < steps
                        ? concat("Running step ", stepsDone + 1, " of ", steps)
                        : "Gathering the results");
    };
  return unwrap(runArtifact(artifact, inputs, options));
}

/// Returns the summary's line.
static std::string check(const TensorList &outputs, const TensorList &expected,
                         std::string_view name,
                         const RunCommandOptions &options) {
  Result<double> error = compareTensors(outputs, expected, options.tolerance);
  if (!error)
    fail("the results do not match ", name, ": ", error.error().message);
  return concat("The results match ", name, " (largest relative error ",
                std::setprecision(2), *error, ").\n");
}

static std::string formatSeconds(double seconds) {
  bool isShort = seconds < 1;
  return concat(std::fixed, std::setprecision(3),
                isShort ? seconds * 1e3 : seconds, isShort ? " ms" : " s");
}

static std::string summarize(const Manifest &manifest,
                             const RunFigures &figures,
                             const RunCommandOptions &options) {
  std::string text = concat(
      "Ran ", counted(options.run.repeat, "step"), " on ",
      counted(manifest.deviceCount,
              manifest.target == Target::Cpu ? "CPU device" : "CUDA device"));
  if (options.inputsPath.empty() && !manifest.arguments.empty())
    text += concat(", with inputs generated from seed ", options.seed);
  text += ". Counted on the worst device:\n";
  auto addRow = [&](std::string_view label, const std::string &value) {
    text += concat("  ", std::left, std::setw(20), label, std::right,
                   std::setw(12), value, "\n");
  };
  addRow("peak device memory", formatByteSize(figures.peakDeviceBytes));
  addRow("peak host memory", formatByteSize(figures.peakHostBytes));
  addRow("collectives", formatByteSize(figures.collectiveBytes));
  addRow("host copies", formatByteSize(figures.hostCopyBytes));
  addRow(options.run.repeat == 1 ? "step time" : "median step time",
         formatSeconds(figures.stepSeconds));
  return text;
}

static void runOrThrow(const Artifact &artifact,
                       const RunCommandOptions &options,
                       const std::optional<Reference> &reference) {
  const Manifest &manifest = artifact.manifest;
  checkDestinations(manifest, options);
  TensorList inputs =
      unwrap(options.inputsPath.empty() ? generateInputs(manifest, options.seed)
                                        : readTensors(options.inputsPath));
  std::optional<TensorList> expected;
  if (!options.expectPath.empty())
    expected = unwrap(readTensors(options.expectPath));

  RunResult result = runWithProgress(artifact, inputs, options.run);
  std::string summary = summarize(manifest, result.figures, options);
  if (expected)
    summary += check(result.outputs, *expected, options.expectPath, options);
  if (reference)
    summary += check(result.outputs, unwrap(reference->compute(inputs)),
                     reference->name, options);

  if (!options.outputsPath.empty())
    unwrap(writeTensors(options.outputsPath, result.outputs));
  if (!options.jsonPath.empty())
    unwrap(writeFileAtomically(
        options.jsonPath,
        formatRunJson(manifest, result.figures, options.run.repeat)));
  bool isStdoutTaken = options.jsonPath == "-" || options.outputsPath == "-";
  std::ostream &out = isStdoutTaken ? std::cerr : std::cout;
  require(static_cast<bool>(out << summary << std::flush),
          "cannot print the summary");
}

Status shardfit::runCommand(const Artifact &artifact,
                            const RunCommandOptions &options,
                            const std::optional<Reference> &reference) {
  return catchFailure([&] { runOrThrow(artifact, options, reference); });
}

static void reportCrash(int signal) {
  std::string_view message =
      "error: internal error: an invalid memory access\n";
  if (signal == SIGILL)
    message = "error: internal error: an illegal instruction\n";
  else if (signal == SIGFPE)
    message = "error: internal error: an arithmetic fault\n";
  [[maybe_unused]] ssize_t written =
      write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void shardfit::turnSignalsIntoErrors() {
  for (int signal : {SIGPIPE, SIGXFSZ})
    std::signal(signal, SIG_IGN);
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
    std::signal(signal, reportCrash);
}
