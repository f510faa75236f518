#include "capture/format/mapped_file.hpp"

#ifndef _WIN32
#include <sys/mman.h>
#include <sys/stat.h>
#endif

namespace rdmascope::capture {
namespace {

/// A multiple of the size of huge pages.
constexpr std::size_t window_step = 4 << 20, window_size = window_step + MappedFile::overlap;

#ifdef _WIN32
const std::uint8_t* map_window(int /*descriptor*/, std::uint64_t /*position*/) { return nullptr; }
void unmap_window(const std::uint8_t* /*window*/) {}
#else
/// Null unless the file has all of it.
const std::uint8_t* map_window(int descriptor, std::uint64_t position) {
    struct stat status {};
    if (fstat(descriptor, &status) != 0 ||
        static_cast<std::uint64_t>(status.st_size) < position + window_size)
        return nullptr;
    void* const window =
        mmap(nullptr, window_size, PROT_READ, MAP_SHARED, descriptor, static_cast<off_t>(position));
    if (window == MAP_FAILED) return nullptr;
    posix_madvise(window, window_size, POSIX_MADV_SEQUENTIAL);
    // Linux maps this much around each fault. MAP_POPULATE would visit every page, and cost more.
    constexpr std::size_t fault_around = 64 << 10;
    for (std::size_t at = 0; at < window_size; at += fault_around) {
        [[maybe_unused]] const std::uint8_t byte = static_cast<const volatile std::uint8_t*>(window)[at];
    }
    return static_cast<const std::uint8_t*>(window);
}

void unmap_window(const std::uint8_t* window) { munmap(const_cast<std::uint8_t*>(window), window_size); }
#endif

}  // namespace

MappedFile::MappedFile(int descriptor, std::uint64_t position)
    : descriptor_(descriptor),
      first_(position / window_step),
      wanted_(first_),
      thread_([this] { map_windows(); }) {}

MappedFile::~MappedFile() {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
    for (const std::uint8_t* window : windows_) unmap_window(window);
}

std::span<const std::uint8_t> MappedFile::view(std::uint64_t position) {
    std::unique_lock lock(mutex_);
    wanted_ = position / window_step;
    changed_.notify_all();
    const auto is_mapped = [&] { return wanted_ - first_ < windows_.size(); };
    changed_.wait(lock, [&] { return is_mapped() || has_last_window_; });
    if (!is_mapped()) return {};
    return std::span(windows_[wanted_ - first_], window_size).subspan(position % window_step);
}

void MappedFile::map_windows() {
    std::unique_lock lock(mutex_);
    while (!is_closing_) {
        if (first_ < wanted_ && !windows_.empty()) {
            const std::uint8_t* const passed = windows_.front();
            windows_.erase(windows_.begin());
            ++first_;
            lock.unlock();
            unmap_window(passed);
            lock.lock();
        } else if (windows_.size() < most_windows && !has_last_window_) {
            const std::uint64_t position = (first_ + windows_.size()) * window_step;
            lock.unlock();
            const std::uint8_t* const window = map_window(descriptor_, position);
            lock.lock();
            has_last_window_ = window == nullptr;
            if (window != nullptr) windows_.push_back(window);
            changed_.notify_all();
        } else {
            changed_.wait(lock);
        }
    }
}

}  // namespace rdmascope::capture
