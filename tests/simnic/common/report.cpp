#include "tests/simnic/common/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

namespace rdmascope::simnic {
namespace {

std::string members(const Tally& tally) {
    return fmt::format(
        R"("offered": {}, "delivered": {}, "dropped": {}, "out_of_buffer": {}, "oversize": {}, )"
        R"("naks": {}, "naks_delivered": {}, "finished": {})",
        tally.offered, tally.delivered, tally.offered - tally.delivered, tally.out_of_buffer, tally.oversize,
        tally.naks, tally.naks_delivered, tally.finished);
}

}  // namespace

void Report::write(When when, const std::vector<Entry>& entries, const std::string& more) {
    if (path_.empty()) return;
    Tally sum{.finished = true};
    std::vector<std::string> parts;
    for (const Entry& entry : entries) {
        sum += entry.tally;
        parts.push_back(fmt::format(R"("{}": {{{}{}}})", entry.device, members(entry.tally), entry.more));
    }
    if (parts.empty() || (when == When::once_finished && !sum.finished)) return;
    const std::string text =
        fmt::format("{{{}{}, \"devices\": {{{}}}}}\n", members(sum), more, fmt::join(parts, ", "));
    if (text == last_text_) return;
    const std::string draft = path_ + ".part";
    std::ofstream(draft) << text;
    if (std::rename(draft.c_str(), path_.c_str()) == 0) last_text_ = text;
}

}  // namespace rdmascope::simnic
