// Makes one frame safe to send. Only what the parser understands is kept; all else becomes zeros.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "dissector/wire/parser.hpp"
#include "extcap/anonymize/blanking.hpp"
#include "extcap/anonymize/pseudonyms.hpp"
#include "extcap/select/command_cutter.hpp"

namespace rdmascope::extcap {

class FrameScrubber {
public:
    /// The parser must check the ICRC.
    FrameScrubber(Pseudonyms& pseudonyms, const wire::Parser& parser)
        : pseudonyms_(pseudonyms), parser_(parser) {}

    /// In place. Returns how many of its bytes the analysis needs.
    std::size_t scrub(wire::LinkType link_type, EditableBytes frame) {
        return scrub(link_type, frame, Place::outermost);
    }

private:
    /// ICMP, sFlow and IPoIB carry packets. What those carry in turn is not kept.
    enum class Place : std::uint8_t { outermost, carried };

    std::size_t scrub(wire::LinkType link_type, EditableBytes frame, Place place);
    void replace_part(wire::Layout::Part part, EditableBytes bytes);
    /// Zeroes one that is cut off.
    void replace_address(EditableBytes bytes, std::size_t at, std::size_t length);

    // Each takes the bytes from its header on, and returns how many of them are needed.
    std::size_t scrub_transport(const wire::Packet& packet, EditableBytes bytes, Place place);
    std::size_t scrub_payload(const wire::Packet& packet, EditableBytes payload, Place place);
    std::size_t scrub_mad(const wire::Packet& packet, EditableBytes mad);
    std::size_t scrub_other(const wire::Packet& packet, EditableBytes bytes, Place place);
    std::size_t scrub_icmp(const wire::Packet& packet, EditableBytes message, Place place);
    std::size_t scrub_sflow(EditableBytes datagram);
    bool proves_icrc(const wire::Packet& packet);

    Pseudonyms& pseudonyms_;
    wire::Parser parser_;
    CommandCutter commands_;
    /// With their tenants: the hosts of which a packet with a right ICRC has been kept whole.
    boost::unordered_flat_set<std::pair<wire::Address, wire::Address>, wire::AddressHash> proven_hosts_;
};

}  // namespace rdmascope::extcap
