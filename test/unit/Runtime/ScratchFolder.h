//===- ScratchFolder.h - A folder that a test owns --------------*- C++ -*-===//

#ifndef SHARDFIT_TEST_UNIT_RUNTIME_SCRATCHFOLDER_H
#define SHARDFIT_TEST_UNIT_RUNTIME_SCRATCHFOLDER_H

#include <cstdlib>
#include <filesystem>

#include <gtest/gtest.h>

namespace shardfit::runtime::test {

class ScratchFolder {
public:
  ScratchFolder() { EXPECT_NE(mkdtemp(folder.data()), nullptr); }
  ~ScratchFolder() { std::filesystem::remove_all(folder); }
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;

  std::string operator/(const std::string &name) const {
    return folder + "/" + name;
  }

private:
  std::string folder =
      std::filesystem::temp_directory_path() / "shardfit-XXXXXX";
};

} // namespace shardfit::runtime::test

#endif // SHARDFIT_TEST_UNIT_RUNTIME_SCRATCHFOLDER_H
