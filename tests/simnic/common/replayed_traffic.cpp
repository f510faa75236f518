#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "tests/simnic/common/traffic.hpp"

namespace rdmascope::simnic {
namespace {

class ReplayedTraffic final : public Traffic {
public:
    explicit ReplayedTraffic(const TrafficSettings& settings) : remaining_(settings.packets) {
        std::array<char, PCAP_ERRBUF_SIZE> error{};
        file_.reset(pcap_open_offline_with_tstamp_precision(settings.replay.c_str(),
                                                            PCAP_TSTAMP_PRECISION_NANO, error.data()));
        if (!file_) misuse(std::string("SIMNIC_REPLAY: ") + error.data());
        erf_ = settings.infiniband;
        if (pcap_datalink(file_.get()) != (erf_ ? DLT_ERF : DLT_EN10MB)) {
            misuse(
                "SIMNIC_REPLAY: an Ethernet port takes Ethernet frames, and an InfiniBand port ERF records");
        }
        due_ = 0;
        next();
    }

    void write(std::span<const Segment> segments) override { scatter(segments, 0, frame_); }

    void next() override {
        pcap_pkthdr* header = nullptr;
        const std::uint8_t* data = nullptr;
        if (remaining_-- == 0 || pcap_next_ex(file_.get(), &header, &data) != 1) {
            due_ = ended;
            return;
        }
        const std::int64_t time = header->ts.tv_sec * 1'000'000'000 + header->ts.tv_usec;
        if (!first_time_) first_time_ = time;
        due_ = std::max(due_, time - *first_time_);

        std::span bytes(data, header->caplen);
        length_ = header->len;
        if (erf_) {
            constexpr std::size_t erf_header = 16;
            if (bytes.size() < erf_header) misuse("SIMNIC_REPLAY: an ERF record is cut short");
            length_ = bytes[14] << 8 | bytes[15];
            bytes = bytes.subspan(erf_header);
        }
        // What a snap length cut off arrives as zeros.
        frame_.assign(bytes.begin(), bytes.end());
        frame_.resize(length_);
        headers_ = frame_;
    }

private:
    std::unique_ptr<pcap_t, decltype(&pcap_close)> file_{nullptr, pcap_close};
    std::vector<std::uint8_t> frame_;
    std::optional<std::int64_t> first_time_;
    std::uint64_t remaining_;
    bool erf_ = false;
};

}  // namespace

std::unique_ptr<Traffic> replayed_traffic(const TrafficSettings& settings) {
    return std::make_unique<ReplayedTraffic>(settings);
}

}  // namespace rdmascope::simnic
