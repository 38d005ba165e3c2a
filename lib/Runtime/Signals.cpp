//===- Signals.cpp - Signals as errors ------------------------------------===//

#include "shardfit/Runtime/Core/Exit.h"
#include "shardfit/Runtime/Launcher.h"
#include "shardfit/Runtime/RunCommand.h"

#include <csignal>

using namespace shardfit;
using namespace shardfit::runtime;

static std::string_view describe(int signal) {
  switch (signal) {
  case SIGINT:
    return "interrupted";
  case SIGTERM:
    return "terminated";
  case SIGHUP:
    return "the terminal has hung up";
  case SIGILL:
    return "internal error: an illegal instruction";
  case SIGFPE:
    return "internal error: an arithmetic fault";
  default:
    return "internal error: an invalid memory access";
  }
}

static void reportSignal(int signal) { exitWithFailure(describe(signal)); }

/// mpirun does not pass Ctrl-C on, and does not say why it terminates a rank.
static void reportEndOfJob(int) {
  exitWithFailure("terminated by the launcher, after an interrupt or the loss "
                  "of another rank");
}

void shardfit::turnSignalsIntoErrors() {
  for (int signal : {SIGPIPE, SIGXFSZ})
    std::signal(signal, SIG_IGN);
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
    std::signal(signal, reportSignal);
  bool isLaunched = Launch::detect().ranks > 1;
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) {
    auto *handler =
        isLaunched && signal == SIGTERM ? reportEndOfJob : reportSignal;
    // A signal that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, handler) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
}
