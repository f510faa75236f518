// Decides from one packet alone whether to keep it, and how much: the capture filter, --host and -s.
#pragma once

#include <memory>

#include "capture/pipeline/feed.hpp"
#include "dissector/wire/plain.hpp"
#include "extcap/select/capture_filter.hpp"
#include "extcap/select/command_cutter.hpp"
#include "extcap/select/cut_options.hpp"
#include "extcap/select/inherited_mark.hpp"

namespace rdmascope::extcap {

class PacketCutter final : public capture::Cutter {
public:
    /// Throws std::runtime_error if the filter does not compile for that link type.
    PacketCutter(const CutOptions& options, wire::LinkType link_type);

    void measure(std::span<const capture::Record> records, std::span<std::uint32_t> lengths) override;
    bool may_reject() const override { return selects_; }
    capture::format::Buffer carry_options(const capture::Record& record, bool kept) override;
    void amend(capture::format::InterfaceDescription& description) const override;

    // measure() in two steps, for a caller that can use what the first finds.

    /// The IP header of a plain frame, else null.
    [[gnu::always_inline]] const std::uint8_t* find_plain(const capture::Record& record) const {
        return link_type_ == wire::LinkType::ethernet ? wire::find_plain_ipv4(parser_, record.data) : nullptr;
    }
    [[gnu::always_inline]] std::uint32_t measure(const capture::Record& record, const std::uint8_t* ip) {
        if (wire::rarely(selects_) && !is_selected(record, ip)) return reject;
        if (!headers_only_) return std::min<std::size_t>(record.data.size(), limit_);
        const std::uint32_t common = ip != nullptr ? end_of_common_headers(record.data, ip) : 0;
        return wire::rarely(common == 0 || (commands_ && may_have_command(ip)))
                   ? end_of_any_headers(record.data)
                   : common;
    }

private:
    [[gnu::always_inline]] static inline std::uint32_t end_of_common_headers(wire::Bytes frame,
                                                                             const std::uint8_t* ip);
    static bool may_have_command(const std::uint8_t* ip) {
        const wire::OpcodeInfo& info = wire::opcodes[ip[wire::plain_bth_at]];
        return CommandCutter::may_have_header(info, wire::plain_payload_length(ip, info));
    }
    std::uint32_t end_of_any_headers(wire::Bytes frame);
    bool is_selected(const capture::Record& record, const std::uint8_t* ip);
    bool names_host(const wire::Address& source, const wire::Address& destination) const;

    static constexpr std::uint32_t no_limit = reject - 1;

    wire::LinkType link_type_;
    wire::Parser parser_;
    bool headers_only_;
    bool selects_;
    std::uint32_t limit_;
    std::string filter_text_;
    std::optional<CaptureFilter> filter_;
    std::vector<wire::Subnet> hosts_;
    wire::Packet packet_;
    InheritedMark mark_;
    std::optional<CommandCutter> commands_;
};

/// Where the transport headers end in what fills a busy link: user data in a plain frame. 0 for any other
/// frame, which needs the full parse.
inline std::uint32_t PacketCutter::end_of_common_headers(wire::Bytes frame, const std::uint8_t* ip) {
    using wire::rarely;
    const std::uint8_t* bth = ip + wire::plain_bth_at;
    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::uint32_t end = bth - frame.data() + info.header_length;
    const bool has_payload = wire::plain_payload_length(ip, info) > 0;
    const bool is_known_version = (bth[1] & 15) == 0, is_management = wire::low24(bth + 4) <= 1;
    if (rarely(!has_payload) || rarely(!is_known_version) || rarely(is_management) ||
        rarely(info.operation == wire::Operation::cnp) || rarely(frame.size() < end + 4))
        return 0;
    const std::uint32_t first_word = wire::be32(&frame[end]);
    const bool may_be_ipoib = first_word == 0x0800'0000 || first_word == 0x86dd'0000;
    return rarely(may_be_ipoib) ? 0 : end;
}

inline std::unique_ptr<capture::Cutter> make_cutter(const CutOptions& options, std::uint32_t link_type) {
    return std::make_unique<PacketCutter>(options, static_cast<wire::LinkType>(link_type));
}

}  // namespace rdmascope::extcap
