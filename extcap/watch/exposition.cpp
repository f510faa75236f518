#include "extcap/watch/exposition.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>

#include <array>
#include <cmath>

#include "capture/system/descriptor.hpp"
#include "dissector/analysis/wording/printable.hpp"

namespace rdmascope::extcap {
namespace {

namespace fs = std::filesystem;

/// The buckets end at these powers of two, in nanoseconds: from about 1 us to about 8.6 s.
constexpr int first_power = 10, last_power = 33;

std::string label_value(std::string_view text) {
    std::string value = analysis::printable(text);
    boost::algorithm::replace_all(value, "\\", "\\\\");
    boost::algorithm::replace_all(value, "\"", "\\\"");
    return value;
}

}  // namespace

Exposition::Exposition(const std::string& path, std::string interface)
    : path_(fs::weakly_canonical(fs::absolute(path))), interface_(std::move(interface)) {
    if (fs::exists(path_) && !fs::is_regular_file(path_))
        throw std::runtime_error("--metrics needs a file that it can replace, not a pipe or a device.");
    if (access(path_.parent_path().c_str(), W_OK) != 0)
        throw std::system_error(errno, std::generic_category(),
                                "cannot replace files in " + path_.parent_path().string());
}

void Exposition::begin(std::string_view name, Type type, std::string_view help) {
    constexpr std::array type_names{"counter", "gauge", "histogram"};
    name_ = name;
    type_ = type;
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                         type_names.at(static_cast<std::size_t>(type)));
}

void Exposition::add(long double value, const Labels& labels) { add_sample("", value, labels); }

void Exposition::add(const analysis::LatencyHistogram& histogram, const Labels& labels) {
    std::array<std::uint64_t, last_power + 2> below_power{};
    long double sum = 0;
    histogram.for_each_bucket([&](analysis::Nanoseconds time, std::uint64_t samples) {
        below_power.at(std::clamp<int>(std::bit_width(static_cast<std::uint64_t>(time)), first_power,
                                       last_power + 1)) += samples;
        sum += static_cast<long double>(time) * samples / analysis::second;
    });
    std::uint64_t count = 0;
    for (int power = first_power; power <= last_power + 1; ++power) {
        const std::string limit =
            power > last_power ? "+Inf" : fmt::format("{}", std::ldexp(1.0, power) / analysis::second);
        Labels with_limit = labels;
        with_limit.emplace_back("le", limit);
        add_sample("_bucket", count += below_power.at(power), with_limit);
    }
    add_sample("_sum", sum, labels);
    add_sample("_count", count, labels);
}

void Exposition::add_sample(std::string_view suffix, long double value, const Labels& labels) {
    std::string series = fmt::format("{}{}{{interface=\"{}\"", name_, suffix, label_value(interface_));
    for (const auto& [label, text] : labels) series += fmt::format(",{}=\"{}\"", label, label_value(text));
    if (type_ != Type::gauge) {
        long double& highest = highest_[series];
        value = highest = std::max(highest, value);
    }
    text_ += value == std::floor(value) ? fmt::format("{}}} {:.0f}\n", series, value)
                                        : fmt::format("{}}} {}\n", series, static_cast<double>(value));
}

void Exposition::publish() {
    const std::string text = std::exchange(text_, {});
    // node_exporter reads only names that end in .prom. A run that was killed may have left this one.
    const fs::path draft = path_.parent_path() / ('.' + path_.filename().string() + ".new");
    unlink(draft.c_str());
    const capture::Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    // A short write sets no errno.
    if (file) errno = ENOSPC;
    // node_exporter runs as another user, so the umask must not count.
    if (file && write(file.get(), text.data(), text.size()) == std::ssize(text) &&
        fchmod(file.get(), 0644) == 0 && rename(draft.c_str(), path_.c_str()) == 0)
        return;
    const int error = errno;
    unlink(draft.c_str());
    throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace rdmascope::extcap
