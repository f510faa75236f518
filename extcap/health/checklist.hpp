// The report of --doctor and --self-test: one line for each check, printed as soon as it is known.
#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace rdmascope::extcap::health {

enum class Status : std::uint8_t {
    ok,
    /// Worth knowing, and no fault.
    note,
    /// The check could not be made.
    unknown,
    /// Packets may be lost.
    warning,
    failed,
};

class Checklist {
public:
    void heading(std::string_view text);
    /// `fix` is a command, ready to paste.
    void add(Status status, std::string_view subject, std::string_view text, std::string_view fix = {});
    unsigned count(Status status) const { return counts_[static_cast<std::size_t>(status)]; }

private:
    std::array<unsigned, static_cast<std::size_t>(Status::failed) + 1> counts_{};
    bool begun_ = false;
};

/// As one word of a shell command.
std::string shell_word(std::string_view text);

/// Of a file in sysfs or procfs.
inline std::optional<std::string> first_line(const std::string& path) {
    std::string line;
    std::ifstream file(path);
    return std::getline(file, line) ? std::optional(line) : std::nullopt;
}

}  // namespace rdmascope::extcap::health
