#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace rdmascope::cli {

/// A bar on standard error, if that is a terminal and the work is long enough to notice. It erases itself.
class ProgressBar {
public:
    /// With an empty label it shows nothing.
    ProgressBar(std::string label, std::optional<std::uint64_t> total_bytes);
    ~ProgressBar() { erase(); }
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;

    void update(std::uint64_t bytes, std::uint64_t packets) {
        if (enabled_) draw(bytes, packets);
    }
    void erase();

private:
    void draw(std::uint64_t bytes, std::uint64_t packets);

    std::string label_;
    std::optional<std::uint64_t> total_bytes_;
    bool enabled_;
    std::chrono::steady_clock::time_point next_draw_;
    std::size_t width_ = 0;
};

}  // namespace rdmascope::cli
