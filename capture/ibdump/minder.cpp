#include "capture/ibdump/minder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "capture/system/sysfs.hpp"

namespace rdmascope::capture::ibdump {
namespace {

using namespace std::chrono_literals;

constexpr std::array program_folders{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
                                     "/usr/bin",        "/sbin",          "/bin"};
constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1};
constexpr int cannot_run = 127;

std::vector<std::unique_ptr<Minder>> spare_minders;

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot make a pipe for ibdump");
        from = Descriptor(ends[0]);
        to = Descriptor(ends[1]);
    }

    Descriptor from;
    Descriptor to;
};

int shell_status(int status) { return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status); }

/// Until it does, SIGINT would end it without its cleaning up.
bool catches_interrupt(pid_t pid) {
    constexpr std::string_view label = "SigCgt:";
    for (const std::string& line : read_lines(fmt::format("/proc/{}/status", pid))) {
        if (line.starts_with(label))
            return (std::strtoull(&line[label.size()], nullptr, 16) >> (SIGINT - 1) & 1) != 0;
    }
    return false;
}

[[noreturn]] void become_ibdump(const std::string& program, const std::string& device,
                                const std::string& port) {
    for (const int number : ending_signals) std::signal(number, SIG_DFL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    const std::array<const char*, 2> environment{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", nullptr};
    execle(program.c_str(), program.c_str(), "-d", device.c_str(), "-i", port.c_str(), "-w", "-", nullptr,
           environment.data());
    std::perror(program.c_str());
    _exit(cannot_run);
}

/// The child's whole life. Its standard input has the orders: a device and a port, and then the end of the
/// file.
[[noreturn]] void mind(const std::string& program) {
    constexpr auto longest_start = 5s;
    std::array<char, 256> order{};
    if (read(STDIN_FILENO, order.data(), order.size() - 2) <= 0) _exit(0);
    const std::string device = order.data();
    const pid_t child = fork();
    if (child == 0) become_ibdump(program, device, &order.at(device.size() + 1));
    if (child < 0) _exit(cannot_run);
    close(STDOUT_FILENO);

    const auto started = std::chrono::steady_clock::now();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (pollfd orders{STDIN_FILENO, POLLIN, 0}; poll(&orders, 1, 100) <= 0) continue;
        if (catches_interrupt(child) || std::chrono::steady_clock::now() > started + longest_start) {
            kill(child, SIGINT);
            waitpid(child, &status, 0);
            break;
        }
        std::this_thread::sleep_for(10ms);
    }
    _exit(shell_status(status));
}

}  // namespace

std::optional<std::filesystem::path> find_program() {
    for (const std::filesystem::path folder : program_folders) {
        if (access((folder / "ibdump").c_str(), X_OK) == 0) return folder / "ibdump";
    }
    return std::nullopt;
}

Minder::Minder(const std::filesystem::path& program, const std::function<void()>& give_up_rights) {
    constexpr int pipe_bytes = 1 << 20;
    Pipe orders, packets, messages;
    pid_ = fork();
    if (pid_ < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process for ibdump");
    if (pid_ == 0) {
        try {
            give_up_rights();
            // Out of reach of what is sent to our process group, SIGKILL above all.
            setsid();
            for (const int number : ending_signals) std::signal(number, SIG_IGN);
            dup2(orders.from.get(), STDIN_FILENO);
            dup2(packets.to.get(), STDOUT_FILENO);
            dup2(messages.to.get(), STDERR_FILENO);
            closefrom(STDERR_FILENO + 1);
            mind(program);
        } catch (const std::exception&) {
            _exit(cannot_run);
        }
    }
    orders_ = std::move(orders.to);
    packets_ = std::move(packets.from);
    messages_ = std::move(messages.from);
    fcntl(packets_.get(), F_SETPIPE_SZ, pipe_bytes);
    for (const int fd : {packets_.get(), messages_.get()}) fcntl(fd, F_SETFL, O_NONBLOCK);
}

Minder::~Minder() {
    stop();
    // ibdump may be waiting to write.
    packets_ = Descriptor();
    wait(1s);
}

void Minder::start(const std::string& device, unsigned port) {
    const std::string order = device + '\0' + std::to_string(port);
    [[maybe_unused]] const ssize_t wait_tells_of_a_failure = write(orders_.get(), order.data(), order.size());
}

std::optional<int> Minder::wait(std::chrono::milliseconds limit) {
    for (const auto end = std::chrono::steady_clock::now() + limit; !status_;
         std::this_thread::sleep_for(1ms)) {
        if (int status = 0; waitpid(pid_, &status, WNOHANG) != 0) return status_ = shell_status(status);
        if (std::chrono::steady_clock::now() >= end) break;
    }
    return status_;
}

void prepare_minders(std::size_t count, const std::function<void()>& give_up_rights) {
    const std::optional<std::filesystem::path> program = find_program();
    while (program && spare_minders.size() < count)
        spare_minders.push_back(std::make_unique<Minder>(*program, give_up_rights));
}

std::unique_ptr<Minder> take_minder() {
    if (spare_minders.empty()) return nullptr;
    std::unique_ptr<Minder> taken = std::move(spare_minders.back());
    spare_minders.pop_back();
    return taken;
}

void dismiss_spare_minders() { spare_minders.clear(); }

}  // namespace rdmascope::capture::ibdump
