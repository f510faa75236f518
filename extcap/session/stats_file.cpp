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

bool names_a_file(const std::string& path) { return !path.empty() && path != "-"; }

bool are_the_same(const std::string& one, const std::string& other) {
    std::error_code absent;
    return names_a_file(one) && names_a_file(other) &&
           (resolved(one) == resolved(other) || fs::equivalent(one, other, absent));
}

void check_side_file(const std::string& option, const std::string& path, const Options& options) {
    if (!names_a_file(path)) return;
    if (are_the_same(options.input, path) || are_the_same(options.output, path))
        throw std::runtime_error(option + " names a capture file: choose another name.");
    std::error_code absent;
    if (fs::is_directory(path, absent)) throw std::runtime_error(option + " names a folder, not a file.");
    if (access(fs::exists(path, absent) ? path.c_str() : resolved(path).parent_path().c_str(), W_OK) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace

StatsFile::StatsFile(const Options& options) : path_(options.stats_path) {
    check_side_file("--stats", path_, options);
    check_side_file("--events", options.events_path, options);
    check_side_file("--metrics", options.metrics_path, options);
    if (are_the_same(path_, options.events_path) || are_the_same(path_, options.metrics_path) ||
        are_the_same(options.events_path, options.metrics_path))
        throw std::runtime_error("--stats, --events and --metrics each need a file of their own.");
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
