#include "tests/simnic/common/settings.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>

namespace rdmascope::simnic {
namespace {

constexpr std::uint64_t bits(int count) { return (std::uint64_t{1} << count) - 1; }
constexpr std::int64_t millisecond = 1'000'000;

constexpr Profile mlx5{.name = "mlx5",
                       .device_prefix = "mlx5_",
                       .driver = "mlx5_core",
                       .vendor_id = 0x02c9,
                       .part_id = 4119,
                       .sniffer = Sniffer::shared,
                       .null_mr = true,
                       .wallclock = true,
                       .clock_khz = 156'250,
                       .timestamp_mask = bits(63),
                       .max_qp_wr = 32'768,
                       .has_out_of_buffer = true};
constexpr Profile mlx5_ib = [] {
    Profile profile = mlx5;
    profile.name = "mlx5-ib";
    profile.infiniband = true;
    profile.sniffer = Sniffer::undefined;
    return profile;
}();
constexpr Profile mlx4_ib{.name = "mlx4-ib",
                          .device_prefix = "mlx4_",
                          .driver = "mlx4_core",
                          .vendor_id = 0x02c9,
                          .part_id = 4099,
                          .infiniband = true,
                          .sniffer = Sniffer::shared,
                          .clock_khz = 427'000,
                          .timestamp_mask = bits(48),
                          .max_qp_wr = 16'351};
constexpr Profile bnxt_re{.name = "bnxt_re",
                          .device_prefix = "bnxt_re",
                          .driver = "bnxt_en",
                          .vendor_id = 0x14e4,
                          .part_id = 0x1760,
                          .sniffer = Sniffer::exclusive,
                          .max_qp_wr = 16'384,
                          .has_out_of_buffer = true,
                          .length_error_is_fatal = true};
constexpr Profile no_sniffer{.name = "no-sniffer",
                             .device_prefix = "irdma",
                             .driver = "ice",
                             .vendor_id = 0x8086,
                             .part_id = 0x1592,
                             .sniffer = Sniffer::none,
                             .max_qp_wr = 4'063};
constexpr Profile efa{.name = "efa",
                      .device_prefix = "rdmap",
                      .driver = "efa",
                      .vendor_id = 0x1d0f,
                      .part_id = 0xefa1,
                      .sniffer = Sniffer::none,
                      .max_qp_wr = 4'096,
                      .own_transport = true};

[[noreturn]] void reject(const char* name, const std::string& value) {
    misuse(std::string(name) + " cannot be '" + value + "'");
}

std::string text(const char* name, const std::string& fallback = "") {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : fallback;
}

template <class Number>
Number parse(const char* name, const std::string& value) {
    Number result{};
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), result);
    if (error != std::errc{} || end != value.data() + value.size()) reject(name, value);
    return result;
}

template <class Number>
Number number(const char* name, Number fallback, Number least = std::numeric_limits<Number>::lowest(),
              Number most = std::numeric_limits<Number>::max()) {
    const std::string value = text(name);
    const Number result = value.empty() ? fallback : parse<Number>(name, value);
    if (result < least || result > most) reject(name, value);
    return result;
}

bool enabled(const char* name) { return number(name, 0, 0, 1) == 1; }

/// The first choice is the default.
std::string one_of(const char* name, std::initializer_list<const char*> choices) {
    std::string value = text(name, *choices.begin());
    if (std::ranges::find(choices, value) == choices.end()) reject(name, value);
    return value;
}

std::vector<std::string> split(const std::string& list, char separator = ',') {
    std::vector<std::string> items;
    std::istringstream stream(list);
    for (std::string item; std::getline(stream, item, separator);) items.push_back(item);
    return items;
}

Profile read_profile() {
    const std::string name = text("SIMNIC_PROFILE", "mlx5");
    for (const Profile& profile : {mlx5, mlx5_ib, mlx4_ib, bnxt_re, no_sniffer, efa}) {
        if (profile.name == name) return profile;
    }
    reject("SIMNIC_PROFILE", name);
}

std::vector<std::string> read_devices(const Profile& profile) {
    const std::string value = text("SIMNIC_DEVICES", "1");
    if (std::isdigit(static_cast<unsigned char>(value[0])) == 0) return split(value);
    std::vector<std::string> names(number("SIMNIC_DEVICES", 1, 0, 64));
    for (std::size_t i = 0; i < names.size(); ++i)
        names[i] = std::string(profile.device_prefix) + std::to_string(i);
    return names;
}

TrafficSettings read_traffic(const Profile& profile) {
    return {.replay = text("SIMNIC_REPLAY"),
            .gbps = number("SIMNIC_GBPS", 1.0, 1e-6, 1600.0),
            .frame = number<std::uint32_t>("SIMNIC_FRAME", 1082, 62, 4154),
            .packets = number("SIMNIC_PACKETS", never),
            .connections = number<std::uint32_t>("SIMNIC_CONNECTIONS", 8, 1, 16'384),
            .hosts = number<std::uint32_t>("SIMNIC_HOSTS", 1, 1, most_host_pairs),
            .lifetime = number<std::uint64_t>("SIMNIC_LIFETIME", 0),
            .qp_numbers = number<std::uint32_t>("SIMNIC_QP_NUMBERS", 1 << 23, 1, 1 << 23),
            .nak_every = number<std::uint64_t>("SIMNIC_NAK_EVERY", never, 1),
            .oversize_every = number<std::uint64_t>("SIMNIC_OVERSIZE_EVERY", never, 2),
            .infiniband = profile.infiniband};
}

HostKind read_host() {
    // In the order of HostKind.
    const auto names = {"usual", "container", "64k-pages", "switchdev", "bond", "no-flows"};
    return static_cast<HostKind>(std::ranges::find(names, one_of("SIMNIC_HOST", names)) - names.begin());
}

ModelSettings read_model() {
    constexpr std::uint8_t protection_error = 4;
    return {.backpressure = enabled("SIMNIC_BACKPRESSURE"),
            .sniffer_rss = number("SIMNIC_SNIFFER_RSS", 1, 0, 1) == 1,
            .cpu = number("SIMNIC_CPU", -1, -1, CPU_SETSIZE - 1),
            .error_every = number<std::uint64_t>("SIMNIC_ERROR_EVERY", never, 1),
            .error_syndrome = number<std::uint8_t>("SIMNIC_ERROR_SYNDROME", protection_error, 1),
            .stall_at = number("SIMNIC_STALL_AT", never),
            .stall_frames = number<std::uint64_t>("SIMNIC_STALL_FRAMES", 1000)};
}

int errno_named(const std::string& name) {
    for (int error = 1; error <= EHWPOISON; ++error) {
        const char* known = strerrorname_np(error);
        if (known != nullptr && name == known) return error;
    }
    reject("SIMNIC_FAIL", name);
}

}  // namespace

Settings read_settings() {
    Profile profile = read_profile();
    if (enabled("SIMNIC_NO_NULL_MR")) profile.null_mr = false;
    if (read_host() == HostKind::without_flows) profile.sniffer = Sniffer::none;
    return {.profile = profile,
            .devices = read_devices(profile),
            .traffic = read_traffic(profile),
            .report = text("SIMNIC_REPORT"),
            .delay = number("SIMNIC_DELAY_MS", 0, 0) * millisecond,
            .host = read_host(),
            .qps = text("SIMNIC_QPS"),
            .netdev = text("SIMNIC_NETDEV"),
            .mtu = number<std::uint32_t>("SIMNIC_MTU", 4200),
            .numa_node = number("SIMNIC_NUMA_NODE", 0, -1),
            .max_wr = number("SIMNIC_MAX_WR", profile.max_qp_wr),
            .check_privileges = enabled("SIMNIC_PRIVILEGES"),
            .link_down = enabled("SIMNIC_LINK_DOWN"),
            .flap_at = number("SIMNIC_FLAP_AT", never),
            .flap_duration = number("SIMNIC_FLAP_MS", 200, 0) * millisecond,
            .fatal_at = number("SIMNIC_FATAL_AT", never),
            .fatal = one_of("SIMNIC_FATAL", {"device", "qp", "cq"}),
            .counter_start = number<std::uint32_t>("SIMNIC_COUNTER_START", 17),
            .counter_stuck = enabled("SIMNIC_COUNTER_STUCK"),
            .missing_counters = split(text("SIMNIC_MISSING_COUNTERS")),
            .rising_counters = split(text("SIMNIC_RISING_COUNTERS")),
            .rise_every = number<std::uint64_t>("SIMNIC_RISE_EVERY", 1000, 1),
            .drift_ppm = number("SIMNIC_DRIFT_PPM", 10.0, -1e5, 1e5),
            .clock_skew = number<std::int64_t>("SIMNIC_CLOCK_SKEW_MS", 0, -1000, 1000) * 1'000'000,
            .clock_start = number<std::uint64_t>("SIMNIC_CLOCK_START", 1'000'000'000'000),
            .real_time_only = one_of("SIMNIC_CLOCK", {"free-running", "real-time"}) == "real-time",
            .model = read_model()};
}

Faults::Faults() {
    constexpr std::array verbs{"get_device_list",     "open_device", "query_device", "query_port",
                               "query_rt_values",     "alloc_pd",    "reg_mr",       "alloc_null_mr",
                               "create_comp_channel", "create_cq",   "create_cq_ex", "create_qp",
                               "modify_qp",           "create_wq",   "create_flow"};
    for (const std::string& item : split(text("SIMNIC_FAIL"))) {
        const auto parts = split(item, ':');
        if (parts.size() < 2 || std::ranges::find(verbs, parts[0]) == verbs.end())
            reject("SIMNIC_FAIL", item);
        faults_.push_back({parts[0], errno_named(parts[1]),
                           parts.size() > 2 ? parse<std::uint64_t>("SIMNIC_FAIL", parts[2]) : never});
    }
}

int Faults::take(std::string_view verb) {
    for (Fault& fault : faults_) {
        if (fault.verb != verb || fault.times == 0) continue;
        if (fault.times != never) --fault.times;
        return fault.error;
    }
    return 0;
}

void misuse(std::string_view what) {
    std::fprintf(stderr, "simnic: %.*s\n", static_cast<int>(what.size()), what.data());
    std::abort();
}

}  // namespace rdmascope::simnic
