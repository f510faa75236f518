// A file's pages in place of copies, with a thread that takes the cost of mapping them.
#pragma once

#include <boost/container/static_vector.hpp>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>

namespace rdmascope::capture {

/// Keeps a few windows of the file mapped, from the reader's place on. If the file shrinks meanwhile, or its
/// disk fails, the process gets SIGBUS.
class MappedFile {
public:
    /// The descriptor must outlast it. Throws std::system_error if there can be no further thread.
    MappedFile(int descriptor, std::uint64_t position);
    ~MappedFile();
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;

    /// The bytes from `position` to the end of its window: at least `overlap`, but none near the end of the
    /// file or where it cannot be mapped. `position` never falls. Earlier views become invalid.
    std::span<const std::uint8_t> view(std::uint64_t position);

    /// Windows overlap, so that a record of this size is whole in one of them.
    static constexpr std::size_t overlap = 128 << 10;

private:
    /// Mapped pages count as the process's memory, so the windows are few.
    static constexpr std::size_t most_windows = 3;

    void map_windows();

    int descriptor_;

    /// Guards all below.
    std::mutex mutex_;
    std::condition_variable changed_;
    /// Consecutive, from the window with the number `first_`.
    boost::container::static_vector<const std::uint8_t*, most_windows> windows_;
    std::uint64_t first_;
    /// The window of the latest view.
    std::uint64_t wanted_;
    bool has_last_window_ = false;
    bool is_closing_ = false;
    std::thread thread_;
};

}  // namespace rdmascope::capture
