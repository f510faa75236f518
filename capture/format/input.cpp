#include "capture/format/input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "capture/format/reader.hpp"

namespace rdmascope::capture {
namespace {

/// Small enough that what read() copied is still in the core's cache when it is parsed.
constexpr std::size_t buffer_size = 128 << 10;

#ifdef _WIN32
int open_for_reading(const std::filesystem::path& path) {
    if (path != "-") return _wopen(path.c_str(), O_RDONLY | O_BINARY);
    _setmode(STDIN_FILENO, O_BINARY);
    return dup(STDIN_FILENO);
}
#else
int open_for_reading(const std::filesystem::path& path) {
    return path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
}
#endif

class FileInput final : public Input {
public:
    explicit FileInput(const std::filesystem::path& path) : descriptor_(open_for_reading(path)) {
        if (descriptor_ < 0) throw ReadError(std::strerror(errno));
    }
    ~FileInput() override { close(descriptor_); }
    FileInput(const FileInput&) = delete;
    FileInput& operator=(const FileInput&) = delete;

    std::size_t read(std::span<std::uint8_t> into) override {
        for (;;) {
            const auto count = ::read(descriptor_, into.data(), static_cast<unsigned>(into.size()));
            if (count >= 0) {
                bytes_read_ += count;
                return count;
            }
            if (errno != EINTR) throw ReadError(std::strerror(errno));
        }
    }
    std::uint64_t bytes_read() const override { return bytes_read_; }

private:
    int descriptor_;
    std::uint64_t bytes_read_ = 0;
};

class MemoryInput final : public Input {
public:
    explicit MemoryInput(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

    std::size_t read(std::span<std::uint8_t> into) override {
        const std::size_t count = std::min(into.size(), bytes_.size() - at_);
        std::ranges::copy(bytes_.subspan(at_, count), into.begin());
        at_ += count;
        return count;
    }
    std::uint64_t bytes_read() const override { return at_; }

private:
    std::span<const std::uint8_t> bytes_;
    std::size_t at_ = 0;
};

}  // namespace

std::unique_ptr<Input> open_file(const std::filesystem::path& path) {
    return std::make_unique<FileInput>(path);
}

std::unique_ptr<Input> open_memory(std::span<const std::uint8_t> bytes) {
    return std::make_unique<MemoryInput>(bytes);
}

InputBuffer::InputBuffer(std::unique_ptr<Input> input) : input_(std::move(input)), buffer_(buffer_size) {}

bool InputBuffer::fill(std::size_t count) {
    if (end_ - begin_ >= count) return true;
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    if (count > buffer_.size()) buffer_.resize(count);
    while (end_ < count) {
        const std::size_t got = input_->read(std::span(buffer_).subspan(end_));
        if (got == 0) return false;
        end_ += got;
    }
    return true;
}

void InputBuffer::start_decompressing() {
    input_ = decompress(std::move(input_), bytes());
    begin_ = end_ = 0;
}

}  // namespace rdmascope::capture
