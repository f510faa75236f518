#include <fcntl.h>
#include <unistd.h>

#include <exception>

#include "capture/ibdump/minder.hpp"
#include "extcap/health/doctor.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/health/self_test.hpp"
#include "extcap/options.hpp"
#include "extcap/session/console.hpp"
#include "extcap/session/port_choice.hpp"
#include "extcap/session/session.hpp"
#include "extcap/session/signals.hpp"
#include "extcap/wireshark/protocol.hpp"

namespace rdmascope::extcap {
namespace {

/// Or the capture file might get the number of a closed standard error, and our messages with it.
void fill_closed_standard_streams() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    }
}

int capture_for_command(const Options& options) {
    if (options.output == "-" && isatty(STDOUT_FILENO) != 0) {
        complain("-w - would write packets to the terminal: add a pipe or a redirection.");
        return exit_usage;
    }
    Console console(options);
    return run_session(options, console).failure.empty() ? 0 : exit_failed;
}

int act(const Options& options) {
    if (options.action == Action::capture && options.is_live())
        capture::ibdump::prepare_minders(std::max<std::size_t>(options.interfaces.size(), 1),
                                         health::drop_added_capabilities);
    health::limit_privileges();
    switch (options.action) {
        case Action::capture:
            catch_harmless_signals();
            return options.extcap ? capture_for_wireshark(options) : capture_for_command(options);
        case Action::doctor: return health::run_doctor(options);
        case Action::self_test: return health::run_self_test(options);
        case Action::list_ports: print_ports(); break;
        case Action::extcap_interfaces: print_extcap_interfaces(); break;
        case Action::extcap_dlts: print_extcap_dlts(options); break;
        case Action::extcap_config: print_extcap_config(options); break;
        case Action::extcap_check_filter: check_extcap_filter(options); break;
    }
    return 0;
}

}  // namespace
}  // namespace rdmascope::extcap

int main(int argc, char** argv) {
    using namespace rdmascope::extcap;
    try {
        health::become_caller();
        fill_closed_standard_streams();
        const std::variant<Options, int> parsed = parse_options(argc, argv);
        const Options* options = std::get_if<Options>(&parsed);
        return options != nullptr ? act(*options) : std::get<int>(parsed);
    } catch (const std::exception& error) {
        complain(error.what());
        return exit_failed;
    }
}
