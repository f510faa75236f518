// Prometheus's text format, in a file that is replaced at once.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "dissector/analysis/summaries/latency.hpp"

namespace rdmascope::extcap {

class Exposition {
public:
    using Labels = std::vector<std::pair<std::string_view, std::string_view>>;
    enum class Type : std::uint8_t { counter, gauge, histogram };

    /// Every series gets the label `interface`, so that the files of several captures never clash.
    /// Throws std::runtime_error if the path is no place for a file.
    Exposition(const std::string& path, std::string interface);

    /// The calls of add() that follow belong to it.
    void begin(std::string_view name, Type type, std::string_view help);
    /// A counter never falls: it waits at its highest value.
    void add(long double value, const Labels& labels = {});
    void add(const analysis::LatencyHistogram& histogram, const Labels& labels = {});
    /// Puts all that was added in the file's place. Throws std::system_error.
    void publish();

private:
    void add_sample(std::string_view suffix, long double value, const Labels& labels);

    std::filesystem::path path_;
    std::string interface_;
    std::string name_;
    Type type_{};
    std::string text_;
    /// By series.
    std::map<std::string, long double> highest_;
};

}  // namespace rdmascope::extcap
