//===- OutputFiles.h - The files of a run, all or none ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_OUTPUTFILES_H
#define SHARDFIT_LIB_RUNTIME_OUTPUTFILES_H

#include "shardfit/Runtime/RunCommand.h"
#include "shardfit/Support/Files.h"

namespace shardfit::runtime {

/// Finds a mistyped path before a long run.
void checkDestinations(const Manifest &manifest,
                       const RunCommandOptions &options);

/// No file takes its name until all are written.
class OutputFiles {
public:
  void add(const std::string &path, std::string contents);
  void add(std::unique_ptr<StagedFile> file) {
    staged.push_back(std::move(file));
  }
  bool isEmpty() const { return staged.empty() && unstaged.empty(); }
  void commit();

private:
  std::vector<std::unique_ptr<StagedFile>> staged;
  /// The paths and contents of pipes and devices.
  std::vector<std::pair<std::string, std::string>> unstaged;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_OUTPUTFILES_H
