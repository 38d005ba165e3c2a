//===- OutputFiles.cpp - The files of a run, all or none ------------------===//

#include "OutputFiles.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/TensorIO.h"

#include <filesystem>
#include <map>
#include <unistd.h>

using namespace shardfit;
using namespace shardfit::runtime;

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

void runtime::checkDestinations(const Manifest &manifest,
                                const RunCommandOptions &options) {
  std::map<std::string, const char *> flags;
  for (const auto &[flag, path] : {std::pair("--outputs", options.outputsPath),
                                   std::pair("--json", options.jsonPath),
                                   std::pair("--trace", options.tracePath)}) {
    auto [first, isNew] = flags.emplace(path, flag);
    require(isNew || path.empty() || path == "/dev/null", first->second,
            " and ", flag, " name the same file");
    requireWritable(path);
  }
  std::vector<ElementType> types;
  types.reserve(manifest.results.size());
  for (const TensorInfo &result : manifest.results)
    types.push_back(result.elementType);
  unwrap(checkTensorFormat(options.outputsPath, types));
}

void OutputFiles::add(const std::string &path, std::string contents) {
  if (!canStage(path)) {
    unstaged.emplace_back(path, std::move(contents));
    return;
  }
  add(unwrap(StagedFile::create(path)));
  unwrap(staged.back()->writeAt(0, contents));
  unwrap(staged.back()->close());
}

void OutputFiles::commit() {
  for (const auto &[path, contents] : unstaged)
    unwrap(writeFileAtomically(path, contents));
  for (const std::unique_ptr<StagedFile> &file : staged)
    unwrap(file->commit());
}
