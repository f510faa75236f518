// Converts times and dates, in place of localtime_r() and timegm(), which Windows lacks.
#pragma once

#include <boost/date_time/c_time.hpp>

#include <chrono>
#include <ctime>

namespace rdmascope::analysis {

inline std::tm local_date(std::time_t time) {
    std::tm date{};
    return *boost::date_time::c_time::localtime(&time, &date);
}

/// Reads the date as UTC. Its day may lie outside its month.
inline std::time_t seconds_since_1970(const std::tm& date) {
    using namespace std::chrono;
    const sys_days first_of_month = year(date.tm_year + 1900) / (date.tm_mon + 1) / 1;
    const sys_seconds time = first_of_month + days(date.tm_mday - 1) + hours(date.tm_hour) +
                             minutes(date.tm_min) + seconds(date.tm_sec);
    return time.time_since_epoch().count();
}

}  // namespace rdmascope::analysis
