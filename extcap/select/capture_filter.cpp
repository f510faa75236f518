#include "extcap/select/capture_filter.hpp"

#include <fmt/format.h>

#include <memory>

namespace rdmascope::extcap {
namespace {

/// Empty if it does not compile.
std::vector<bpf_insn> compile(pcap_t* pcap, const std::string& text) {
    bpf_program program{};
    if (pcap_compile(pcap, &program, text.c_str(), 1, PCAP_NETMASK_UNKNOWN) != 0) return {};
    std::vector<bpf_insn> instructions(program.bf_insns, program.bf_insns + program.bf_len);
    pcap_freecode(&program);
    return instructions;
}

bool has_tag(wire::Bytes frame, std::size_t index) {
    const std::size_t at = 12 + 4 * index;
    if (frame.size() < at + 2) return false;
    const std::uint16_t type = wire::be16(&frame[at]);
    return type == 0x8100 || type == 0x88a8 || type == 0x9100;
}

}  // namespace

CaptureFilter::CaptureFilter(const std::string& text, wire::LinkType link_type) {
    // Of the link types that we parse, only this one has another number in libpcap than in a file.
    const int dlt = link_type == wire::LinkType::raw_ip ? DLT_RAW : static_cast<int>(link_type);
    const std::unique_ptr<pcap_t, decltype(&pcap_close)> pcap(pcap_open_dead(dlt, 262'144), pcap_close);
    if (!pcap) throw std::bad_alloc();
    if (programs_.emplace_back(compile(pcap.get(), text)).empty()) {
        throw std::runtime_error(fmt::format(
            "bad capture filter '{}': {}{}", text, pcap_geterr(pcap.get()),
            link_type == wire::LinkType::erf ? ". On InfiniBand, select with --qp or --host." : ""));
    }
    if (link_type != wire::LinkType::ethernet || text.find("vlan") != std::string::npos) return;
    for (const char* tags : {"vlan", "vlan and vlan"}) {
        // libpcap refuses a filter that can match nothing, such as one for an untagged frame's type.
        std::vector<bpf_insn> program = compile(pcap.get(), fmt::format("{} and ({})", tags, text));
        programs_.push_back(program.empty() ? programs_.front() : std::move(program));
    }
}

bool CaptureFilter::matches(const capture::Record& record) {
    std::size_t tags = 0;
    while (tags + 1 < programs_.size() && has_tag(record.data, tags)) ++tags;
    const bpf_program program{static_cast<u_int>(programs_[tags].size()), programs_[tags].data()};
    const pcap_pkthdr header{{}, static_cast<bpf_u_int32>(record.data.size()), record.wire_length};
    return pcap_offline_filter(&program, &header, record.data.data()) != 0;
}

}  // namespace rdmascope::extcap
