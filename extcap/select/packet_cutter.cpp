#include "extcap/select/packet_cutter.hpp"

#include <algorithm>

#include "dissector/wire/ipoib.hpp"
#include "dissector/wire/plain.hpp"
#include "extcap/select/capture_filter.hpp"
#include "extcap/select/inherited_mark.hpp"

namespace rdmascope::extcap {
namespace {

/// Holds a whole management packet, even over IPv6 inside a tunnel.
constexpr std::uint32_t longest_headers = 448;
/// For packets that are not RDMA: enough for IPv6 and TCP with options.
constexpr std::uint32_t other_headers = 128;

/// Where the transport headers end in what fills a busy link: user data in a plain frame. 0 for any other
/// frame. It spares the polling thread the full parse, which costs a fifth of its time at 100 Gb/s.
std::uint32_t end_of_common_headers(const wire::Parser& parser, wire::Bytes frame) {
    using wire::be16, wire::be32;
    const std::uint8_t* ip = wire::find_plain_ipv4(parser, frame);
    if (ip == nullptr) return 0;
    const std::uint8_t* bth = ip + wire::plain_bth_at;
    if ((bth[1] & 15) != 0) return 0;

    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::uint32_t end = bth - frame.data() + info.header_length;
    const bool has_payload =
        be16(ip + wire::plain_udp_at + 4) > 8 + info.header_length + (bth[1] >> 4 & 3) + wire::icrc_length;
    const bool management = wire::low24(bth + 4) <= 1;
    if (!has_payload || management || info.operation == wire::Operation::cnp || frame.size() < end + 4)
        return 0;
    const std::uint32_t first_word = be32(&frame[end]);
    const bool may_be_ipoib = first_word == 0x0800'0000 || first_word == 0x86dd'0000;
    return may_be_ipoib ? 0 : end;
}

class PacketCutter final : public capture::Cutter {
public:
    PacketCutter(const CutOptions& options, wire::LinkType link_type)
        : options_(options), link_type_(link_type), parser_(options.parser(false)) {
        if (!options.filter.empty()) filter_.emplace(options.filter, link_type);
        limit_ = options.snap_length.value_or(longest_headers);
        // ERF's header is no part of the packet, and a record without all of it cannot be read.
        if (limit_ != 0 && link_type == wire::LinkType::erf) limit_ += capture::erf_header_size;
    }

    void measure(std::span<const capture::Record> records, std::span<std::uint32_t> lengths) override {
        const bool by_headers_alone =
            !options_.snap_length && options_.hosts.empty() && link_type_ == wire::LinkType::ethernet;
        CaptureFilter* filter = filter_ ? &*filter_ : nullptr;
        std::uint32_t* length = lengths.data();
        for (const capture::Record& record : records) {
            if (filter != nullptr && !filter->matches(record)) {
                *length++ = reject;
                continue;
            }
            const std::uint32_t common = by_headers_alone ? end_of_common_headers(parser_, record.data) : 0;
            *length++ = common != 0 ? common : measure_any(record.data);
        }
    }

    bool may_reject() const override { return filter_ || !options_.hosts.empty(); }

    capture::format::Buffer carry_options(const capture::Record& record, bool kept) override {
        if (!kept) mark_.take_from(record);
        const bool inherits = kept && mark_.pending() &&
                              parser_.parse(link_type_, record.data, packet_) == wire::Content::transport;
        return inherits ? mark_.give_to(record) : capture::format::Buffer();
    }

    void amend(capture::format::InterfaceDescription& description) const override {
        description.filter = options_.filter;
        if (limit_ != 0 && (description.snap_length == 0 || limit_ < description.snap_length))
            description.snap_length = limit_;
    }

private:
    [[gnu::noinline]] std::uint32_t measure_any(wire::Bytes frame) {
        const bool headers_only = !options_.snap_length;
        const bool by_host = !options_.hosts.empty();
        if (headers_only || by_host) parser_.parse(link_type_, frame, packet_);
        // A pause frame has no IP address, but it may be why the host's packets wait.
        if (by_host && !has_host() && packet_.content != wire::Content::pause) return reject;
        const std::size_t limit = limit_ != 0 ? limit_ : reject - 1;
        return std::min({frame.size(), limit, headers_only ? headers_length() : limit});
    }

    bool has_host() const {
        return packet_.content == wire::Content::transport &&
               std::ranges::any_of(options_.hosts, [&](const wire::Address& host) {
                   return host == packet_.source || host == packet_.destination;
               });
    }

    std::size_t headers_length() const {
        if (packet_.content != wire::Content::transport) {
            return packet_.content == wire::Content::other ? other_headers : limit_;
        }
        // What carries no user data stays whole, with its ICRC.
        if (packet_.payload_length == 0 || packet_.is_management() ||
            packet_.info.operation == wire::Operation::cnp)
            return limit_;
        // IPoIB's inner IP header says whose traffic a connection carries.
        const bool ipoib = packet_.info.starts_message() && wire::parse_ipoib(packet_);
        return packet_.headers_end() + (ipoib ? wire::ipoib_header_length : 0);
    }

    CutOptions options_;
    wire::LinkType link_type_;
    wire::Parser parser_;
    std::optional<CaptureFilter> filter_;
    std::uint32_t limit_ = 0;
    wire::Packet packet_;
    InheritedMark mark_;
};

}  // namespace

std::uint32_t CutOptions::bytes_needed() const {
    if (snap_length == 0U) return 0;
    // What is selected must not depend on how much is kept.
    const bool looks_inside = !snap_length || !filter.empty() || !hosts.empty();
    return std::max(snap_length.value_or(0), looks_inside ? longest_headers : 0);
}

wire::Parser CutOptions::parser(bool check_icrc) const {
    wire::Parser result;
    result.check_icrc(check_icrc);
    for (const std::uint16_t port : ports) result.add_port(port);
    return result;
}

std::unique_ptr<capture::Cutter> make_cutter(const CutOptions& options, std::uint32_t link_type) {
    return std::make_unique<PacketCutter>(options, static_cast<wire::LinkType>(link_type));
}

}  // namespace rdmascope::extcap
