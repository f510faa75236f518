// The files that make up one capture.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {

struct InputFile {
    /// As the user gave it, so it may hold any bytes.
    std::string name;
    /// "-" is standard input.
    std::filesystem::path path;
    /// Unknown for a pipe.
    std::optional<std::uint64_t> size;
    /// Keeps the copy of a pipe that `path` then names.
    std::shared_ptr<TemporaryFile> copy;
};

/// In the order given. Throws if one is missing or named twice.
std::vector<InputFile> name_inputs(std::span<const std::filesystem::path> paths);

/// The same, in the order of their first packets: a shell sorts cap10 before cap2, and a ring of files starts
/// anywhere. With a pipe among them, they stay as given.
std::vector<InputFile> open_inputs(std::span<const std::filesystem::path> paths);

/// Whether another program writes one of them while it is read.
bool has_pipe(std::span<const InputFile> files);

/// Copies pipes into the folder for temporary files, for the commands that read a capture twice.
void make_rereadable(std::span<InputFile> files);

}  // namespace rdmascope::cli
