// The descriptors from which libibverbs reads completion events and asynchronous events.
#pragma once

#include <array>
#include <memory>

#include "tests/mlx5/abi.hpp"

namespace rdmascope::mlx5model {

class EventFile {
public:
    enum class Kind { completion, asynchronous };

    explicit EventFile(Kind kind);
    EventFile(const EventFile&) = delete;
    EventFile& operator=(const EventFile&) = delete;
    ~EventFile();

    /// A descriptor for the program, which closes it.
    [[nodiscard]] int open() const;
    /// A completion event has no type.
    void send(std::uint64_t element, std::uint32_t type = 0) const;
    /// Takes back the element's unread events, and returns how many there were.
    [[nodiscard]] std::uint32_t withdraw(std::uint64_t element) const;

private:
    std::size_t event_size_;
    /// The reading end, then the writing end.
    std::array<int, 2> ends_{};
};

/// The events of one queue.
class EventSource {
public:
    EventSource() = default;
    EventSource(std::shared_ptr<EventFile> file, std::uint64_t user_handle)
        : file_(std::move(file)), user_handle_(user_handle) {}

    [[nodiscard]] bool has_file() const { return file_ != nullptr; }
    [[nodiscard]] std::uint32_t sent() const { return sent_; }

    void send(std::uint32_t type = 0) {
        ++sent_;
        file_->send(user_handle_, type);
    }

    /// Returns how many events the program has read. The library waits until as many are acknowledged.
    [[nodiscard]] std::uint32_t close() const {
        return sent_ == 0 ? 0 : sent_ - file_->withdraw(user_handle_);
    }

private:
    std::shared_ptr<EventFile> file_;
    std::uint64_t user_handle_ = 0;
    std::uint32_t sent_ = 0;
};

}  // namespace rdmascope::mlx5model
