#include "dissector/cli/io/inputs.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <set>
#include <stdexcept>
#include <tuple>

#include "capture/format/input.hpp"
#include "capture/format/reader.hpp"
#include "dissector/cli/io/signals.hpp"

namespace rdmascope::cli {
namespace {

namespace fs = std::filesystem;

/// A file without packets goes last. Whatever is wrong with it is reported when it is read.
std::int64_t first_packet_time(const InputFile& file) {
    constexpr auto last = std::numeric_limits<std::int64_t>::max();
    if (file.size == 0U) return last;
    try {
        capture::Reader reader(file.path);
        while (const auto batch = reader.next()) {
            if (!batch->records.empty()) return batch->records.front().time;
        }
        return last;
    } catch (const capture::ReadError& error) {
        throw std::runtime_error(file.name + ": " + error.what());
    }
}

void sort_by_time(std::vector<InputFile>& files) {
    // At high rates two files can begin in the same microsecond; their numbers then decide.
    std::vector<std::tuple<std::int64_t, std::size_t, std::string, std::size_t>> order;
    order.reserve(files.size());
    for (const InputFile& file : files) {
        order.emplace_back(first_packet_time(file), file.name.size(), file.name, order.size());
    }
    std::ranges::sort(order);
    std::vector<InputFile> sorted;
    sorted.reserve(files.size());
    for (const auto& entry : order) sorted.push_back(std::move(files[std::get<3>(entry)]));
    files = std::move(sorted);
}

void copy_to_temporary_file(InputFile& file) {
    const auto input = capture::open_file(file.path);
    file.copy = std::make_shared<TemporaryFile>(fs::temp_directory_path() / "rdmascope", 0600);
    std::vector<std::uint8_t> buffer(1 << 16);
    while (const std::size_t count = input->read(buffer)) {
        if (std::fwrite(buffer.data(), 1, count, file.copy->stream()) != count) break;
    }
    file.copy->close();
    file.path = file.copy->path();
    file.size = input->bytes_read();
}

}  // namespace

std::vector<InputFile> name_inputs(std::span<const fs::path> paths) {
    std::vector<InputFile> files;
    std::set<fs::path> seen;
    for (const fs::path& path : paths) {
        InputFile& file = files.emplace_back(InputFile{path == "-" ? "standard input" : path.string(), path});
        std::error_code error;
        if (path != "-" && fs::is_regular_file(path, error)) file.size = fs::file_size(path);
        if (error) throw std::runtime_error(file.name + ": " + error.message());
        if (path == "-" && is_terminal(stdin))
            throw std::runtime_error("standard input is a terminal, not a capture");
        if (!seen.insert(file.size ? fs::canonical(path) : path).second) {
            throw std::runtime_error(file.name + " is named twice");
        }
    }
    return files;
}

std::vector<InputFile> open_inputs(std::span<const fs::path> paths) {
    std::vector<InputFile> files = name_inputs(paths);
    const auto is_regular = [](const InputFile& file) { return file.size.has_value(); };
    if (files.size() > 1 && std::ranges::all_of(files, is_regular)) sort_by_time(files);
    return files;
}

bool has_pipe(std::span<const InputFile> files) {
    // `- <FILE` has no size either, but Ctrl-C does not bring its end nearer.
    struct stat input {};
    const bool redirected = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    return std::ranges::any_of(
        files, [&](const InputFile& file) { return !file.size && !(file.path == "-" && redirected); });
}

void make_rereadable(std::span<InputFile> files) {
    const InterruptGrace grace(has_pipe(files));
    for (InputFile& file : files) {
        try {
            if (!file.size) copy_to_temporary_file(file);
        } catch (const capture::ReadError& error) {
            throw std::runtime_error(file.name + ": " + error.what());
        }
    }
}

}  // namespace rdmascope::cli
