#include "dissector/cli/io/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>
#include <stdexcept>
#include <utility>

#include "dissector/cli/io/signals.hpp"

namespace rdmascope::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_write_error(const fs::path& path) {
    const char* const cause = std::strerror(errno);
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", path == "-" ? "to standard output" : path.string(), cause));
}

}  // namespace

#ifdef _WIN32
void set_binary(std::FILE* stream) { _setmode(_fileno(stream), O_BINARY); }
#else
void set_binary(std::FILE* /*stream*/) {}
#endif

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

TemporaryFile::TemporaryFile(const fs::path& stem, int permissions) : path_(stem) {
    path_ += fmt::format(".{:08x}.tmp", std::random_device()());
    name_ = path_.string();
    const int descriptor = open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL, permissions);
    if (descriptor >= 0) stream_ = fdopen(descriptor, "wb");
    if (stream_ == nullptr) throw_write_error(stem);
    remove_on_signal(name_.c_str());
    set_binary(stream_);
}

TemporaryFile::~TemporaryFile() {
    if (stream_ != nullptr) std::fclose(stream_);
    std::error_code ignored;
    fs::remove(path_, ignored);
    withdraw_from_removal(name_.c_str());
}

void TemporaryFile::close() {
    const bool failed = std::ferror(stream_) != 0;
    if (std::fclose(std::exchange(stream_, nullptr)) != 0 || failed) throw_write_error(path_);
}

Output::Output(const fs::path& path, std::span<const fs::path> inputs)
    : path_(path), device_(nullptr, [](std::FILE* file) { return std::fclose(file); }) {
    for (const fs::path& input : inputs) {
        std::error_code missing;
        const fs::path written = path == "-" ? "/dev/stdout" : path;
        if (fs::is_regular_file(written, missing) &&
            fs::equivalent(written, input == "-" ? "/dev/stdin" : input, missing)) {
            throw std::runtime_error(path.string() + " is also the input, which is never overwritten");
        }
    }
    if (path.empty()) throw std::runtime_error("the output's name is empty");
    if (path != "-") {
        std::error_code missing;
        if (fs::exists(path, missing) && !fs::is_regular_file(path, missing)) {
            device_.reset(std::fopen(path.string().c_str(), "wb"));
            stream_ = device_.get();
            if (stream_ == nullptr) fail();
        } else {
            // Through a symbolic link, it is the file behind it that is replaced.
            if (fs::exists(path, missing)) path_ = fs::canonical(path);
            stream_ = temporary_.emplace(path_, 0666).stream();
        }
    }
    set_binary(stream_);
}

void Output::write(std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void Output::finish() {
    if (std::fflush(stream_) != 0) fail();
    if (!temporary_) return;
    temporary_->close();
    if (fs::exists(path_)) fs::permissions(temporary_->path(), fs::status(path_).permissions());
    fs::rename(temporary_->path(), path_);
}

void Output::fail() const { throw_write_error(path_); }

}  // namespace rdmascope::cli
