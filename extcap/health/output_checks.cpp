#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "capture/system/descriptor.hpp"
#include "capture/system/memory.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/checks.hpp"

namespace rdmascope::extcap::health {
namespace {

namespace fs = std::filesystem;
using analysis::format_bytes;

constexpr std::size_t chunk_bytes = 4 << 20;
constexpr std::uint64_t longest_trial = 256 << 20;

std::string as_time(double seconds) {
    return analysis::format_duration(static_cast<std::int64_t>(std::min(seconds, 1e9) * 1e9));
}

/// In bytes a second, as a capture writes: directly if the file system can. Throws std::system_error.
double measure_writing(const fs::path& folder, std::uint64_t most_bytes) {
    std::string name = folder / ".rdmadump-XXXXXX";
    const capture::Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    if (!file) throw std::system_error(errno, std::generic_category());
    unlink(name.c_str());
    fcntl(file.get(), F_SETFL, O_DIRECT);

    // Zeros would flatter a file system that compresses.
    const capture::Memory chunk(chunk_bytes, {});
    std::generate_n(chunk.data(), chunk_bytes, std::minstd_rand());

    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    std::uint64_t written = 0;
    while (written < most_bytes && Clock::now() - start < std::chrono::seconds(1)) {
        const ssize_t count = write(file.get(), chunk.data(), chunk_bytes);
        if (count < 0) throw std::system_error(errno, std::generic_category());
        written += count;
    }
    if (fdatasync(file.get()) != 0) throw std::system_error(errno, std::generic_category());
    return static_cast<double>(written) / std::chrono::duration<double>(Clock::now() - start).count();
}

/// What one direction of a full link puts in the file, in bytes a second.
double output_rate(const Options& options, std::uint64_t bits_per_second) {
    constexpr std::uint32_t transport_headers = 56;
    constexpr std::uint32_t block_overhead = 32;
    const std::uint32_t wanted = options.cut.snap_length.value_or(transport_headers);
    const std::uint32_t kept = wanted == 0 ? typical_frame : std::min(wanted, typical_frame);
    return packets_per_second(bits_per_second) * (kept + block_overhead);
}

void judge_speed(const Options& options, double speed, double needed, Checklist& list) {
    std::string text = fmt::format("{}/s.", format_bytes(static_cast<std::uint64_t>(speed)));
    if (needed == 0) return list.add(Status::note, "write speed", text + " The link's rate is unknown.");
    text += fmt::format(" A link that is full one way makes {}/s",
                        format_bytes(static_cast<std::uint64_t>(needed)));
    if (speed >= needed) return list.add(Status::ok, "write speed", text + ".");
    if (options.trigger.enabled || options.memory_first)
        return list.add(Status::note, "write speed", text + ", but this capture does not write as it goes.");
    const double lasts = static_cast<double>(options.buffer_bytes) / (needed - speed);
    list.add(Status::warning, "write speed",
             fmt::format("{}, and fills -B in {}. Write to a faster disk, or only around faults.", text,
                         as_time(lasts)),
             "rdmadump --trigger nak,rnr,timeout ...");
}

}  // namespace

void check_output(const Options& options, std::uint64_t bits_per_second, Checklist& list) {
    const fs::path path = options.output.empty() ? fs::current_path() : fs::path(options.output);
    std::error_code absent;
    const fs::file_status status = fs::status(path, absent);
    if (options.output == "-" || fs::is_other(status))
        return list.add(Status::unknown, "write speed", "That of a pipe or device depends on its reader.");
    const fs::path folder = fs::is_directory(status) ? fs::absolute(path) : fs::absolute(path).parent_path();
    const std::string shown = shell_word(folder.lexically_normal().string());
    if (fs::is_regular_file(status) && access(path.c_str(), W_OK) != 0)
        return list.add(Status::failed, "file",
                        fmt::format("You may not write {}.", shell_word(path.string())));

    const double needed = output_rate(options, bits_per_second);
    try {
        const std::uint64_t room = fs::space(folder).available;
        std::string text = fmt::format("{} in {}", format_bytes(room), shown);
        // The trial must not be what fills a disk.
        if (room < 4 * chunk_bytes)
            return list.add(Status::warning, "free space", "Only " + text + ".", "df -h");
        const double speed = measure_writing(folder, std::min(longest_trial, room / 4));
        if (needed != 0)
            text += fmt::format(": {} of a full link", as_time(static_cast<double>(room) / needed));
        list.add(Status::ok, "free space", text + ".");
        judge_speed(options, speed, needed, list);
    } catch (const std::system_error& error) {
        // Without -w the current folder was only a guess.
        list.add(
            options.output.empty() ? Status::unknown : Status::failed, "folder",
            fmt::format("Cannot write in {}: {}.", shown, error.code().message()),
            error.code().value() == ENOENT ? "mkdir -p " + shown : "rdmadump -w /var/tmp/out.pcapng ...");
    }
}

}  // namespace rdmascope::extcap::health
