#include "capture/format/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "capture/format/mapped_file.hpp"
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

std::uint64_t checked(const auto& system_call) {
    for (;;) {
        if (const auto count = system_call(); count >= 0) return count;
        if (errno != EINTR) throw ReadError(std::generic_category().message(errno));
    }
}

class FileInput : public Input {
public:
    explicit FileInput(const std::filesystem::path& path) : descriptor_(open_for_reading(path)) {
        if (descriptor_ < 0) throw ReadError(std::strerror(errno));
    }
    ~FileInput() override { close(descriptor_); }
    FileInput(const FileInput&) = delete;
    FileInput& operator=(const FileInput&) = delete;

    std::size_t read(std::span<std::uint8_t> into) override {
        const std::size_t count =
            checked([&] { return ::read(descriptor_, into.data(), static_cast<unsigned>(into.size())); });
        bytes_read_ += count;
        return count;
    }
    std::uint64_t bytes_read() const override { return bytes_read_; }

protected:
    int descriptor_;
    std::uint64_t bytes_read_ = 0;
};

#ifdef _WIN32
using SystemFile = FileInput;
#else
class SystemFile final : public FileInput, private PlainFile {
public:
    using FileInput::FileInput;

    PlainFile* plain_file() override {
        struct stat status {};
        const bool is_regular = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
        return is_regular && lseek(descriptor_, 0, SEEK_CUR) >= 0 ? this : nullptr;
    }

private:
    int descriptor() const override { return descriptor_; }
    std::uint64_t position() const override {
        return checked([&] { return lseek(descriptor_, 0, SEEK_CUR); });
    }
    void skip(std::size_t count) override {
        checked([&] { return lseek(descriptor_, static_cast<off_t>(count), SEEK_CUR); });
        bytes_read_ += count;
    }
    std::size_t read_at(std::uint64_t at, std::span<std::uint8_t> into) const override {
        return checked([&] { return pread(descriptor_, into.data(), into.size(), static_cast<off_t>(at)); });
    }
};
#endif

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
    return std::make_unique<SystemFile>(path);
}

std::unique_ptr<Input> open_memory(std::span<const std::uint8_t> bytes) {
    return std::make_unique<MemoryInput>(bytes);
}

InputBuffer::InputBuffer(std::unique_ptr<Input> input) : input_(std::move(input)), buffer_(buffer_size) {}
InputBuffer::~InputBuffer() = default;

bool InputBuffer::fill(std::size_t count) {
    if (bytes_.size() >= count) return true;
    move_to_buffer(count);
    if (mapping_ && fill_from_mapping(count)) return true;
    while (bytes_.size() < count) {
        const std::size_t got = input_->read(std::span(buffer_).subspan(bytes_.size()));
        if (got == 0) return false;
        bytes_ = {buffer_.data(), bytes_.size() + got};
    }
    return true;
}

/// Puts the bytes at the front of a buffer that has room for `count`, which is at least their number.
void InputBuffer::move_to_buffer(std::size_t count) {
    if (count > buffer_.size()) {
        std::vector<std::uint8_t> larger(count);
        std::ranges::copy(bytes_, larger.begin());
        buffer_.swap(larger);
    } else if (!bytes_.empty()) {
        std::memmove(buffer_.data(), bytes_.data(), bytes_.size());
    }
    bytes_ = {buffer_.data(), bytes_.size()};
}

bool InputBuffer::fill_from_mapping(std::size_t count) {
    const std::span<const std::uint8_t> view = mapping_->view(file_->position() - bytes_.size());
    if (view.empty()) mapping_.reset();
    if (view.size() < count) return false;
    file_->skip(view.size() - bytes_.size());
    bytes_ = view;
    return true;
}

void InputBuffer::start_mapping() {
    file_ = input_->plain_file();
    if (file_ == nullptr || mapping_) return;
    try {
        mapping_ = std::make_unique<MappedFile>(file_->descriptor(), file_->position() - bytes_.size());
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
        // The system allows no more threads, and read() gives the same bytes.
    }
}

void InputBuffer::drop_bytes() {
    bytes_ = {};
    mapping_.reset();
}

void InputBuffer::start_decompressing() {
    input_ = decompress(std::move(input_), bytes());
    bytes_ = {};
}

}  // namespace rdmascope::capture
