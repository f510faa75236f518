#include "extcap/session/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "capture/system/time.hpp"

namespace rdmascope::extcap {
namespace {

std::atomic<int> stops = 0;
Bell user_bell;

void handle(int number, void (*handler)(int), int flags) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    sigaction(number, &action, nullptr);
}

void count_stop(int number) {
    if (++stops == 3) _exit(128 + number);
}

}  // namespace

void catch_harmless_signals() {
    handle(
        SIGUSR1, [](int) { user_bell.ring(capture::system_time()); }, SA_RESTART);
    handle(SIGPIPE, SIG_IGN, 0);
    handle(SIGXFSZ, SIG_IGN, 0);
}

void catch_stop_signals() {
    // Without SA_RESTART, so that opening a pipe that has no reader can be interrupted.
    handle(SIGINT, count_stop, 0);
    handle(SIGTERM, count_stop, 0);
    struct sigaction hangup {};
    sigaction(SIGHUP, nullptr, &hangup);
    // nohup has asked that it be ignored.
    if (hangup.sa_handler != SIG_IGN) handle(SIGHUP, count_stop, 0);
}

int stop_signals() { return stops; }

Bell& user_signal() { return user_bell; }

}  // namespace rdmascope::extcap
