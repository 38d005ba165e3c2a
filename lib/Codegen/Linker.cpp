//===- Linker.cpp - Links objects with LLD --------------------------------===//

#include "Backend.h"

#include "shardfit/Support/Files.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace shardfit;

Result<std::string>
shardfit::linkSharedObject(llvm::ArrayRef<std::string> objects) {
  llvm::SmallString<128> folder;
  if (std::error_code error =
          llvm::sys::fs::createUniqueDirectory("shardfit", folder))
    return Error{"cannot make a temporary folder: " + error.message()};
  llvm::scope_exit cleanUp(
      [&] { std::ignore = llvm::sys::fs::remove_directories(folder); });

  std::string output = (folder + "/step.so").str();
  std::vector<std::string> words{"ld.lld",      "-shared", "-Bsymbolic",
                                 "--threads=1", "-o",      output};
  for (const std::string &object : objects) {
    words.push_back((folder + "/" + llvm::Twine(words.size()) + ".o").str());
    if (Status written = writeFileAtomically(words.back(), object); !written)
      return written.error();
  }
  std::vector<const char *> arguments;
  arguments.reserve(words.size());
  for (const std::string &word : words)
    arguments.push_back(word.c_str());

  // LLD keeps its state in globals.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  std::string messages;
  llvm::raw_string_ostream log(messages);
  if (lld::lldMain(arguments, log, log, {{lld::Gnu, &lld::elf::link}})
          .retCode != 0)
    return Error{"linking failed: " + messages};
  return readFile(output);
}
