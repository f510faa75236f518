#include "extcap/select/packet_cutter.hpp"

#include <algorithm>

#include "dissector/wire/icmp.hpp"
#include "dissector/wire/ipoib.hpp"

namespace rdmascope::extcap {

PacketCutter::PacketCutter(const CutOptions& options, wire::LinkType link_type)
    : link_type_(link_type),
      parser_(options.parser(false)),
      headers_only_(!options.snap_length),
      selects_(!options.filter.empty() || !options.hosts.empty()),
      limit_(options.snap_length.value_or(options.keeps_commands ? longest_command : longest_headers)),
      filter_text_(options.filter),
      hosts_(options.hosts) {
    if (!filter_text_.empty()) filter_.emplace(filter_text_, link_type);
    if (options.keeps_commands) commands_.emplace();
    if (limit_ == 0) {
        limit_ = no_limit;
    } else if (link_type == wire::LinkType::erf) {
        // ERF's header is no part of the packet, and a record without all of it cannot be read.
        limit_ += capture::erf_header_size;
    }
}

void PacketCutter::measure(std::span<const capture::Record> records, std::span<std::uint32_t> lengths) {
    const bool looks_inside = headers_only_ || selects_;
    std::uint32_t* length = lengths.data();
    for (const capture::Record& record : records)
        *length++ = measure(record, looks_inside ? find_plain(record) : nullptr);
}

capture::format::Buffer PacketCutter::carry_options(const capture::Record& record, bool kept) {
    if (!kept) mark_.take_from(record);
    const bool inherits = kept && mark_.pending() &&
                          parser_.parse(link_type_, record.data, packet_) == wire::Content::transport;
    return inherits ? mark_.give_to(record) : capture::format::Buffer();
}

void PacketCutter::amend(capture::format::InterfaceDescription& description) const {
    description.filter = filter_text_;
    if (limit_ != no_limit && (description.snap_length == 0 || limit_ < description.snap_length))
        description.snap_length = limit_;
}

bool PacketCutter::is_selected(const capture::Record& record, const std::uint8_t* ip) {
    if (filter_ && !filter_->matches(record)) return false;
    if (hosts_.empty()) return true;
    if (ip != nullptr && end_of_common_headers(record.data, ip) != 0)
        return names_host(wire::Address::ipv4(wire::be32(ip + 12)), wire::Address::ipv4(wire::be32(ip + 16)));
    const wire::Content content = parser_.parse(link_type_, record.data, packet_);
    // A pause frame has no IP address, but it may be why the host's packets wait.
    if (content == wire::Content::pause) return true;
    if (content == wire::Content::other) {
        // An ICMP error is selected by the packet that it is about.
        const std::optional<wire::IcmpError> error = wire::parse_icmp_error(packet_.other);
        if (error) parser_.parse(wire::LinkType::raw_ip, error->quote, packet_);
    }
    return packet_.content == wire::Content::transport && names_host(packet_.source, packet_.destination);
}

bool PacketCutter::names_host(const wire::Address& source, const wire::Address& destination) const {
    return std::ranges::any_of(hosts_, [&](const wire::Subnet& host) {
        return host.contains(source) || host.contains(destination);
    });
}

std::uint32_t PacketCutter::end_of_any_headers(wire::Bytes frame) {
    // Enough for IPv6 and TCP with options.
    constexpr std::size_t other_headers = 128;
    const std::size_t whole = std::min<std::size_t>(frame.size(), limit_);
    const wire::Content content = parser_.parse(link_type_, frame, packet_);
    if (content == wire::Content::other) return std::min(whole, other_headers);
    // What carries no user data stays whole, with its ICRC.
    if (content != wire::Content::transport || packet_.payload_length == 0 || packet_.is_management() ||
        packet_.info.operation == wire::Operation::cnp)
        return whole;
    // IPoIB's inner IP header says whose traffic a connection carries.
    const bool ipoib = packet_.info.starts_message() && wire::parse_ipoib(packet_);
    const std::uint32_t kept = ipoib       ? wire::ipoib_header_length
                               : commands_ ? commands_->bytes_to_keep(packet_)
                                           : 0;
    return std::min<std::size_t>(whole, packet_.headers_end() + kept);
}

}  // namespace rdmascope::extcap
