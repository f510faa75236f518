// Makes the capture at a second point from one of `mkcapture generate`, for `rdmascope compare` at full size.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <stdexcept>

#include "capture/format/reader.hpp"
#include "dissector/wire/parser.hpp"
#include "tests/support/options.hpp"
#include "tests/support/pcap_file.hpp"
#include "tests/support/random.hpp"

namespace {

using namespace rdmascope;

constexpr const char* usage = R"(Usage: farpoint IN OUT
OUT is taken one router away from IN, on the side of the higher address of each pair, and by another clock.
It lacks the requests that passed IN towards it and were then asked for by a NAK. Prints their number.
)";

/// In nanoseconds. Longer ones would not fit into the generator's round trips.
constexpr std::int64_t shortest_delay = 20, delay_range = 60, clock_offset = 1'234'567'890;
constexpr std::int64_t nanoseconds_for_one_of_drift = 50'000;
constexpr std::size_t ttl_at = 22;
/// A NAK follows its request within so many packets.
constexpr std::size_t held_packets = 8192;

struct Passage {
    std::int64_t time = 0;
    std::vector<std::uint8_t> bytes;
    std::uint32_t wire_length = 0;
    wire::Packet packet;
};

class FarPoint {
public:
    explicit FarPoint(const std::string& path)
        : out_(path, static_cast<std::uint32_t>(wire::LinkType::ethernet)) {}

    void add(const capture::Record& record) {
        Passage passage{.bytes = {record.data.begin(), record.data.end()}, .wire_length = record.wire_length};
        if (parser_.parse(wire::LinkType::ethernet, record.data, passage.packet) != wire::Content::transport)
            throw std::invalid_argument("IN is not from mkcapture generate");
        const bool goes_away = passage.packet.source < passage.packet.destination;
        if (!goes_away && passage.packet.is_nak()) lose_request(passage.packet);
        passage.bytes[ttl_at] += goes_away ? -1 : 1;
        // The delay varies, and each way keeps its order.
        const std::int64_t delay = shortest_delay + static_cast<std::int64_t>(random_.below(delay_range));
        std::deque<Passage>& way = ways_[goes_away ? 0 : 1];
        passage.time =
            std::max(record.time + (goes_away ? delay : -delay), way.empty() ? 0 : way.back().time);
        way.push_back(std::move(passage));
        write_down_to(held_packets);
    }

    std::uint64_t finish() {
        write_down_to(0);
        out_.close();
        return lost_;
    }

private:
    void lose_request(const wire::Packet& nak) {
        std::deque<Passage>& way = ways_[0];
        const auto named = std::find_if(way.rbegin(), way.rend(), [&](const Passage& one) {
            return one.packet.psn == nak.psn && one.packet.info.is_request() &&
                   one.packet.source == nak.destination;
        });
        if (named == way.rend()) return;
        way.erase(std::next(named).base());
        ++lost_;
    }

    void write_down_to(std::size_t count) {
        while (ways_[0].size() + ways_[1].size() > count) {
            const bool is_first =
                ways_[1].empty() || (!ways_[0].empty() && ways_[0].front().time <= ways_[1].front().time);
            std::deque<Passage>& way = ways_[is_first ? 0 : 1];
            const Passage& next = way.front();
            if (!start_) start_ = next.time;
            out_.write(next.time + clock_offset + (next.time - *start_) / nanoseconds_for_one_of_drift,
                       next.bytes, next.wire_length);
            way.pop_front();
        }
    }

    testing::PcapFile out_;
    wire::Parser parser_;
    testing::Random random_{1};
    std::array<std::deque<Passage>, 2> ways_;
    std::optional<std::int64_t> start_;
    std::uint64_t lost_ = 0;
};

int run(int argc, char** argv) {
    const auto words = testing::parse_options(argc, argv, {});
    if (words.size() != 2) throw std::invalid_argument("wrong arguments");
    capture::Reader reader(words[0]);
    FarPoint point(words[1]);
    while (const auto batch = reader.next()) {
        for (const capture::Record& record : batch->records) point.add(record);
    }
    std::puts(std::to_string(point.finish()).c_str());
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return rdmascope::testing::run_tool(usage, [&] { return run(argc, argv); });
}
