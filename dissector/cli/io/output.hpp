// Files that are written whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rdmascope::cli {

/// A new file with a name of its own, removed when the object goes or a signal ends the program.
class TemporaryFile {
public:
    /// Its name begins with `stem`. Throws if it cannot be made.
    TemporaryFile(const std::filesystem::path& stem, int permissions);
    ~TemporaryFile();
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;

    const std::filesystem::path& path() const { return path_; }
    std::FILE* stream() const { return stream_; }
    /// Throws if anything written has not reached the file.
    void close();

private:
    std::filesystem::path path_;
    /// The same, for the signal handler.
    std::string name_;
    std::FILE* stream_ = nullptr;
};

/// A file takes the place of an existing one only in finish(). Pipes and devices are written directly.
class Output {
public:
    /// "-" is standard output. Throws if `path` is one of the `inputs`, or cannot be written.
    explicit Output(const std::filesystem::path& path = "-",
                    std::span<const std::filesystem::path> inputs = {});

    void write(std::string_view bytes);
    void finish();

private:
    [[noreturn]] void fail() const;

    std::filesystem::path path_;
    std::optional<TemporaryFile> temporary_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> device_;
    std::FILE* stream_ = stdout;
};

bool is_terminal(std::FILE* stream);
/// Stops a system that has a text mode from changing the bytes.
void set_binary(std::FILE* stream);

}  // namespace rdmascope::cli
