#include "dissector/arguments/moment.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <ctime>
#include <regex>

#include "dissector/analysis/calendar.hpp"
#include "dissector/arguments/quantities.hpp"

namespace rdmascope::arguments {
namespace {

using analysis::Nanoseconds;
using analysis::second;

constexpr Nanoseconds day = 86'400 * second;

/// `since_midnight` is by the clock on the wall, which may skip an hour.
Nanoseconds to_time(std::tm date, Nanoseconds since_midnight, std::optional<int> zone) {
    const auto seconds = static_cast<int>(since_midnight / second);
    date.tm_hour = seconds / 3600;
    date.tm_min = seconds / 60 % 60;
    date.tm_sec = seconds % 60;
    date.tm_isdst = -1;
    const std::time_t time = zone ? analysis::seconds_since_1970(date) - *zone : std::mktime(&date);
    return std::clamp<Nanoseconds>(time, 0, analysis::latest_time / second - 1) * second +
           since_midnight % second;
}

int number_in(const std::ssub_match& digits) { return digits.length() != 0 ? std::stoi(digits) : 0; }
Nanoseconds fraction_in(const std::ssub_match& digits) {
    return std::stoi((digits.str() + "000000000").substr(0, 9));
}

std::optional<Moment> parse_wall_clock(const std::string& text) {
    static const std::regex form(
        R"((?:(\d{4})-(\d\d)-(\d\d)[ T]?)?(?:(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?)"
        R"( ?(Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?)",
        std::regex::icase);
    std::smatch part;
    if (!std::regex_match(text, part, form) || (!part[1].matched && !part[4].matched)) return std::nullopt;
    const int hour = number_in(part[4]), minute = number_in(part[5]), seconds = number_in(part[6]);
    if (hour > 23 || minute > 59 || seconds > 59) return std::nullopt;
    Moment moment{Moment::Base::midnight,
                  ((hour * 60 + minute) * 60 + seconds) * second + fraction_in(part[7])};
    if (part[8].matched)
        moment.zone = (part[9] == "-" ? -60 : 60) * (number_in(part[10]) * 60 + number_in(part[11]));
    if (!part[1].matched) return moment;

    const int year = number_in(part[1]), month = number_in(part[2]), day_of_month = number_in(part[3]);
    if (!(std::chrono::year(year) / month / day_of_month).ok()) return std::nullopt;
    const std::tm date{.tm_mday = day_of_month, .tm_mon = month - 1, .tm_year = year - 1900};
    return Moment{Moment::Base::epoch, to_time(date, moment.offset, moment.zone)};
}

}  // namespace

Nanoseconds Moment::in_capture_from(Nanoseconds first_packet) const {
    if (base == Base::epoch) return offset;
    if (base == Base::capture_start) return analysis::add_time(first_packet, offset);
    // Midnight may lie between the two. A long capture reaches far ahead, but nobody asks for long before it.
    constexpr Nanoseconds longest_lead = day / 8;
    const std::time_t start = first_packet / second;
    std::tm date = zone ? fmt::gmtime(start + *zone) : analysis::local_date(start);
    const Nanoseconds lead = to_time(date, offset, zone) - first_packet;
    date.tm_mday += (lead < -day / 2) - (lead > day - longest_lead);
    return to_time(date, offset, zone);
}

std::optional<Moment> parse_moment(std::string_view text) {
    constexpr std::size_t longest_text = 64;
    if (text.size() > longest_text) return std::nullopt;
    const std::string whole(text);
    // No capture is 30 years long. A double would lose the last digits of such a time.
    static const std::regex since_1970(R"(@?([1-3]\d{9})(?:\.(\d{1,9}))?)");
    if (std::smatch part; std::regex_match(whole, part, since_1970))
        return Moment{Moment::Base::epoch, std::stoll(part[1]) * second + fraction_in(part[2])};
    constexpr double longest_capture = 1e9;
    const std::optional<double> seconds = parse_seconds(text.substr(text.starts_with('+') ? 1 : 0));
    if (!seconds) return parse_wall_clock(whole);
    if (*seconds < 0 || *seconds >= longest_capture) return std::nullopt;
    return Moment{Moment::Base::capture_start, std::llround(*seconds * 1e9)};
}

}  // namespace rdmascope::arguments
