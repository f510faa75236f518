#include "extcap/session/stats_file.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

namespace rdmascope::extcap {
namespace {

namespace fs = std::filesystem;

/// A pipe behind /dev/stdout or /dev/fd has no other name.
fs::path resolved(const fs::path& path) {
    std::error_code nameless;
    const fs::path place = fs::weakly_canonical(fs::absolute(path), nameless);
    return nameless ? fs::absolute(path) : place;
}

}  // namespace

StatsFile::StatsFile(const Options& options) : path_(options.stats_path) {
    if (path_.empty() || path_ == "-") return;
    std::error_code absent;
    const fs::path place = resolved(path_);
    for (const std::string& capture : {options.input, options.output}) {
        if (capture.empty() || capture == "-") continue;
        if (resolved(capture) == place || fs::equivalent(capture, path_, absent)) {
            throw std::runtime_error("--stats names a capture file: choose another name.");
        }
    }
    if (fs::is_directory(path_, absent)) throw std::runtime_error("--stats names a folder, not a file.");
    if (access(fs::exists(path_, absent) ? path_.c_str() : place.parent_path().c_str(), W_OK) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
    }
}

void StatsFile::write(const Statistics& statistics) const {
    if (path_.empty()) return;
    std::ofstream file;
    if (path_ != "-") file.open(path_);
    if (!((path_ == "-" ? std::cout : file) << to_json(statistics) << std::flush)) {
        throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
    }
}

}  // namespace rdmascope::extcap
