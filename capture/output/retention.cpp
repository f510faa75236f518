#include "capture/output/retention.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "capture/format/reader.hpp"
#include "capture/system/descriptor.hpp"
#include "capture/system/sysfs.hpp"

namespace rdmascope::capture {
namespace {

namespace fs = std::filesystem;

bool is_being_written(const fs::path& name) {
    const Descriptor file(open(name.c_str(), O_RDONLY | O_CLOEXEC));
    return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

Retention::Retention(const fs::path& pattern, const RotationOptions& options)
    : series_(pattern.filename()), options_(options) {
    for (const fs::path& name : entries(fs::absolute(pattern).parent_path())) {
        if (!Rotation::has_stamp(name.filename()) || !is_ours(name)) continue;
        if (is_being_written(name))
            throw std::runtime_error(
                fmt::format("another capture is writing {}: choose another name.", name.string()));
        add(name);
    }
    std::ranges::stable_sort(files_, {}, &File::last_write);
}

/// Its words are part of the file format.
std::string Retention::mark(const fs::path& name) const {
    return fmt::format("rdmadump -w {} --keep may delete this file while its name is {}", series_,
                       name.filename().string());
}

bool Retention::is_ours(const fs::path& name) const {
    std::error_code absent;
    if (!is_regular_file(fs::symlink_status(name, absent))) return false;
    try {
        const Reader reader(name);
        return std::ranges::count(reader.comments(), mark(name)) != 0;
    } catch (const ReadError&) {
        return false;
    }
}

void Retention::add(const fs::path& name) {
    std::error_code gone;
    const File file{name, fs::file_size(name, gone), fs::last_write_time(name, gone)};
    if (gone) return;
    files_.push_back(file);
    bytes_ += file.bytes;
}

std::string Retention::trim() {
    const auto oldest_time = fs::file_time_type::clock::now() - std::chrono::seconds(options_.keep_seconds);
    while (!files_.empty()) {
        const File& oldest = files_.front();
        const bool is_too_old = options_.keep_seconds != 0 && oldest.last_write < oldest_time;
        const bool lacks_room =
            options_.keep_bytes != 0 && bytes_ + options_.file_bytes + closing_bytes > options_.keep_bytes;
        if (!is_too_old && !lacks_room) break;
        // Something else may have its name by now.
        if (std::error_code error; is_ours(oldest.name) && !fs::remove(oldest.name, error) && error)
            return fmt::format("cannot delete {} for --keep: {}.", oldest.name.string(), error.message());
        bytes_ -= oldest.bytes;
        files_.pop_front();
    }
    return {};
}

}  // namespace rdmascope::capture
