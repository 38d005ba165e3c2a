//===- FilesTest.cpp - Reads and atomic writes ----------------------------===//

#include "shardfit/Support/Files.h"

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace shardfit;
namespace fs = std::filesystem;

namespace {
class Files : public testing::Test {
protected:
  Files() : folder(testing::TempDir() + "shardfit-files-XXXXXX") {
    EXPECT_NE(mkdtemp(folder.data()), nullptr);
    path = folder + "/out";
  }
  ~Files() override { fs::remove_all(folder); }

  std::string folder, path;
};
} // namespace

TEST_F(Files, ReadsWhatWasWritten) {
  for (const std::string &contents : {std::string(200'000, '\0'), {}}) {
    ASSERT_TRUE(writeFileAtomically(path, contents));
    EXPECT_EQ(*readFile(path), contents);
  }
}

TEST_F(Files, FailuresNameTheFileAndTheCause) {
  EXPECT_EQ(readFile(path).error().message,
            "cannot read '" + path + "': no such file or directory");
  EXPECT_EQ(readFile(folder).error().message,
            "cannot read '" + folder + "': is a directory");
  EXPECT_EQ(writeFileAtomically(folder, "x").error().message,
            "cannot write '" + folder + "': is a directory");
  EXPECT_FALSE(writeFileAtomically(path + "/below", "x"));
}

TEST_F(Files, AFailedWriteKeepsTheOlderFileAndNothingElse) {
  ASSERT_TRUE(writeFileAtomically(path, "older"));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  rlimit small{16, usual.rlim_max};
  auto *handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  Status status = writeFileAtomically(path, std::string(100, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_FALSE(status);
  EXPECT_EQ(*readFile(path), "older");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Files, KeepsLinksAndPermissions) {
  ASSERT_TRUE(writeFileAtomically(path, "older"));
  fs::permissions(path, fs::perms::owner_all);
  std::string link = folder + "/link";
  fs::create_symlink("out", link);
  ASSERT_TRUE(writeFileAtomically(link, "newer"));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(*readFile(path), "newer");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
}

TEST_F(Files, WritesAPipeDirectly) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  ASSERT_TRUE(writeFileAtomically(path, "abc"));
  std::string received(8, ' ');
  EXPECT_EQ(read(reader, received.data(), received.size()), 3);
  close(reader);
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(Files, ADashIsStandardOutput) {
  testing::internal::CaptureStdout();
  Status status = writeFileAtomically("-", "text");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "text");
  EXPECT_TRUE(status);
}

TEST_F(Files, SeveralWritersFillOneStagedFile) {
  Result<std::unique_ptr<StagedFile>> owner = StagedFile::create(path);
  {
    auto guest = StagedFile::join(path, (*owner)->getTemporaryPath());
    EXPECT_TRUE((*guest)->writeAt(2, "cd"));
  }
  EXPECT_TRUE((*owner)->writeAt(0, "ab"));
  EXPECT_FALSE(fs::exists(path));
  EXPECT_TRUE((*owner)->commit());
  EXPECT_EQ(*readFile(path), "abcd");
}

TEST_F(Files, StagedFilesCanBeRemovedWithoutUnwinding) {
  Result<std::unique_ptr<StagedFile>> staged = StagedFile::create(path);
  EXPECT_FALSE(fs::is_empty(folder));
  removeStagedFiles();
  EXPECT_TRUE(fs::is_empty(folder));
}
