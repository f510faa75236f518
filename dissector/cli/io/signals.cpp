#include "dissector/cli/io/signals.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>

namespace rdmascope::cli {
namespace {

#ifdef _WIN32
constexpr std::array fatal_signals{SIGINT, SIGTERM};
#else
constexpr std::array fatal_signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
#endif

/// The names of the temporary files, which may be as large as the capture.
std::array<std::atomic<const char*>, 16> temporary_names;
std::atomic<bool> has_grace = false;

void remove_temporary_files() {
    for (const auto& entry : temporary_names) {
        if (const char* const name = entry) unlink(name);
    }
}

extern "C" void handle_signal(int number) {
    if (number == SIGINT && has_grace.exchange(false)) {
        constexpr std::string_view note =
            "\nrdmascope: reading to the end of the input for the report; interrupt again to quit\n";
        const int error = errno;
        // Windows forgets a handler when it calls it.
        std::signal(number, handle_signal);
        [[maybe_unused]] const auto written = write(STDERR_FILENO, note.data(), note.size());
        errno = error;
        return;
    }
    remove_temporary_files();
    std::signal(number, SIG_DFL);
    std::raise(number);
}

#ifdef SIGBUS
extern "C" void handle_bus_error(int /*number*/) {
    constexpr std::string_view note =
        "rdmascope: a capture file became shorter or unreadable while it was being read\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, note.data(), note.size());
    remove_temporary_files();
    _exit(2);
}
#endif

void catch_signals() {
    for (const int number : fatal_signals) {
        if (std::signal(number, handle_signal) == SIG_IGN) std::signal(number, SIG_IGN);
    }
}

void replace_temporary_name(const char* before, const char* after) {
    const auto entry = std::find(temporary_names.begin(), temporary_names.end(), before);
    if (entry != temporary_names.end()) *entry = after;
}

}  // namespace

void remove_on_signal(const char* name) {
    catch_signals();
    replace_temporary_name(nullptr, name);
}

void withdraw_from_removal(const char* name) { replace_temporary_name(name, nullptr); }

void explain_bus_errors() {
#ifdef SIGBUS
    std::signal(SIGBUS, handle_bus_error);
#endif
}

InterruptGrace::InterruptGrace(bool reads_pipe) {
    has_grace = reads_pipe;
    if (reads_pipe) catch_signals();
}

InterruptGrace::~InterruptGrace() { has_grace = false; }

}  // namespace rdmascope::cli
