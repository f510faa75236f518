// The input is a pcap file, whose frames go through --anonymize.
#include <algorithm>
#include <vector>

#include "extcap/anonymize/frame_scrubber.hpp"
#include "tests/fuzz/require.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rdmascope;
    using boost::endian::load_little_u32;
    constexpr std::size_t file_header = 24, link_type_at = 20, record_header = 16, length_at = 8;
    if (size < file_header) return 0;
    const auto link_type = static_cast<wire::LinkType>(load_little_u32(data + link_type_at));
    const wire::Parser parser;
    extcap::Pseudonyms pseudonyms("key");
    extcap::FrameScrubber scrubber(pseudonyms, parser);
    for (wire::Bytes rest(data + file_header, data + size); rest.size() > record_header;) {
        const std::size_t length =
            std::min<std::size_t>(load_little_u32(&rest[length_at]), rest.size() - record_header);
        const wire::Bytes original = rest.subspan(record_header, length);
        rest = rest.subspan(record_header + length);
        std::vector<std::uint8_t> frame(original.begin(), original.end());
        const std::size_t kept = scrubber.scrub(link_type, frame);
        testing::require(kept <= length, "no more is kept than there was");

        wire::Packet before, after;
        if (parser.parse(link_type, original, before) != wire::Content::transport) continue;
        testing::require(parser.parse(link_type, {frame.data(), kept}, after) == wire::Content::transport &&
                             after.psn == before.psn && after.payload_length == before.payload_length &&
                             after.has_extension == before.has_extension &&
                             (after.icrc == wire::Icrc::bad) == (before.icrc == wire::Icrc::bad),
                         "an RDMA packet reads as before");
        testing::require(after.source == pseudonyms.of(before.source) &&
                             after.destination == pseudonyms.of(before.destination),
                         "it has the stand-ins of its addresses");
    }
    return 0;
}
