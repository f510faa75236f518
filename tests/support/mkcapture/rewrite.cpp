// One capture in the forms that people have it in. A frame that a form cannot hold becomes one that is
// not RDMA, so frame numbers stay as they were. A wrong ICRC stays wrong.
#include <pcap/pcap.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "tests/support/mkcapture/mkcapture.hpp"
#include "tests/support/put.hpp"

namespace rdmascope::testing {
namespace {

constexpr std::size_t ethernet = 14, ip_end = ethernet + 20, bth = ip_end + 8;

struct Frame {
    Bytes bytes;
    std::int64_t time = 0;
    /// Bytes that the snap length cut off.
    std::uint32_t missing = 0;

    std::uint32_t length() const { return bytes.size() + missing; }
    std::uint64_t at(std::size_t offset, std::size_t size) const { return get(&bytes[offset], size); }
    bool is_roce() const {
        return bytes.size() >= bth + 12 && at(12, 3) == 0x0800'45 && at(23, 1) == 17 &&
               at(ip_end + 2, 2) == 4791;
    }
    /// From the BTH to the end of the ICRC.
    std::uint32_t transport_length() const { return at(ip_end + 4, 2) - 8; }
    void replace(std::size_t from, std::size_t to, const Bytes& with) {
        bytes.insert(bytes.erase(bytes.begin() + from, bytes.begin() + to), with.begin(), with.end());
    }
    void append(const Bytes& trailer) {
        if (missing == 0) bytes.insert(bytes.end(), trailer.begin(), trailer.end());
        if (missing != 0) missing += trailer.size();
    }
};

struct Capture {
    std::vector<Frame> frames;
    std::uint32_t link_type = 1;
    bool big_endian = false;
};

/// Big-endian fields, as {value, size in bytes}.
Bytes fields(std::initializer_list<std::pair<std::uint64_t, std::size_t>> list) {
    Bytes bytes;
    for (const auto& [value, size] : list) {
        bytes.resize(bytes.size() + size);
        put(&bytes[bytes.size() - size], value, size);
    }
    return bytes;
}

Bytes operator+(Bytes left, const Bytes& right) {
    std::ranges::copy(right, std::back_inserter(left));
    return left;
}

/// Puts `headers` in place of everything before the BTH, and mends the ICRC.
void reroute(Frame& frame, Fabric fabric, const Bytes& headers) {
    const std::size_t covered = frame.transport_length() - 4;
    const bool whole = frame.bytes.size() >= bth + covered + 4;
    const std::uint32_t before =
        whole ? icrc(Fabric::ipv4, &frame.bytes[ethernet], bth - ethernet + covered) : 0;
    if (whole) frame.bytes.resize(bth + covered + 4);
    frame.replace(0, bth, headers);
    if (!whole) return;
    const std::size_t network = link_type(fabric) == 1 ? ethernet : 0;
    const std::size_t crc = headers.size() + covered;
    const std::uint32_t change = before ^ icrc(fabric, &frame.bytes[network], crc - network);
    for (std::size_t i = 0; i < 4; ++i) frame.bytes[crc + i] ^= change >> 8 * i;
}

Bytes ethernet_header(const Frame& frame, std::uint16_t type) {
    return fields({{frame.at(0, 6), 6}, {frame.at(6, 6), 6}, {type, 2}});
}

/// An IPv6 header has 2001:db8::a.b.c.d; a GRH has the IPv4 address as a GID.
Bytes global_header(const Frame& frame, bool udp) {
    const std::uint64_t prefix = udp ? 0x2001'0db8'0000'0000 : 0;
    const std::uint64_t mapped = udp ? 0 : 0xffff'0000'0000;
    return fields({{6U << 28 | frame.at(15, 1) << 20, 4},
                   {frame.transport_length() + (udp ? 8 : 0), 2},
                   {udp ? 0x11'40 : 0x1b'40, 2},
                   {prefix, 8},
                   {mapped | frame.at(26, 4), 8},
                   {prefix, 8},
                   {mapped | frame.at(30, 4), 8}});
}

void to_ipv6(Frame& frame) {
    if (!frame.is_roce()) return;
    reroute(frame, Fabric::ipv6,
            ethernet_header(frame, 0x86dd) + global_header(frame, true) +
                fields({{frame.at(ip_end, 6), 6}, {0, 2}}));
}

void to_roce_v1(Frame& frame) {
    if (frame.is_roce())
        reroute(frame, Fabric::roce_v1, ethernet_header(frame, 0x8915) + global_header(frame, false));
}

/// A LID is the last two bytes of the IPv4 address.
template <bool Global>
void to_infiniband(Frame& frame) {
    if (frame.is_roce()) {
        const Bytes grh = Global ? global_header(frame, false) : Bytes();
        const Bytes lrh = fields({{Global ? 3 : 2, 2},
                                  {frame.at(32, 2), 2},
                                  {(8 + grh.size() + frame.transport_length()) / 4, 2},
                                  {frame.at(28, 2), 2}});
        reroute(frame, Global ? Fabric::infiniband_grh : Fabric::infiniband, lrh + grh);
    } else {
        frame = {fields({{0x0000'0001'0004'0002, 8}, {0x88b5, 4}, {0, 4}}), frame.time};
    }
    frame.append({0, 0});
}

void to_erf(Frame& frame) {
    to_infiniband<false>(frame);
    Bytes header =
        fields({{0, 8}, {21, 1}, {4, 1}, {16 + frame.bytes.size(), 2}, {0, 2}, {frame.length(), 2}});
    put_little(&header[0], ((frame.time % 1'000'000'000 << 32) + 999'999'999) / 1'000'000'000, 4);
    put_little(&header[4], frame.time / 1'000'000'000, 4);
    frame.replace(0, 0, header);
}

void to_port(Frame& frame) {
    if (!frame.is_roce()) return;
    Bytes headers(frame.bytes.begin(), frame.bytes.begin() + bth);
    put(&headers[ip_end + 2], 14791, 2);
    put(&headers[ip_end + 6], 0, 2);
    reroute(frame, Fabric::ipv4, headers);
}

Bytes outer_ipv4(std::uint8_t protocol, std::size_t following) {
    Bytes header = fields({{0x4500, 2},
                           {20 + following, 2},
                           {0x4000, 4},
                           {64, 1},
                           {protocol, 1},
                           {0, 2},
                           {0xc633'6401, 4},
                           {0xc633'6402, 4}});
    put_ipv4_checksum(header.data());
    return header;
}

void wrap(Frame& frame, std::uint8_t protocol, const Bytes& tunnel) {
    const Bytes link = fields({{0x0200'0000'fe02, 6}, {0x0200'0000'fe01, 6}, {0x0800, 2}});
    frame.replace(0, 0, link + outer_ipv4(protocol, tunnel.size() + frame.length()) + tunnel);
}

void to_raw_ip(Frame& frame) {
    if (frame.at(12, 2) == 0x0800 || frame.at(12, 2) == 0x86dd) {
        frame.replace(0, ethernet, {});
    } else {
        frame = {outer_ipv4(253, 0), frame.time};
    }
}

void to_gre_ip(Frame& frame) {
    const Bytes gre = fields({{0x2000, 2}, {frame.at(12, 2), 2}, {7, 4}});
    frame.replace(0, ethernet, {});
    wrap(frame, 47, gre);
}

void add_fcs(Frame& frame) {
    if (frame.length() < 60) frame.append(Bytes(60 - frame.length()));
    Bytes fcs(4);
    put_little(fcs.data(), crc32(0, frame.bytes.data(), frame.bytes.size()), 4);
    frame.append(fcs);
}

void to_vlan(Frame& frame) { frame.replace(12, 12, fields({{0x8100'6064, 4}})); }
void to_qinq(Frame& frame) { frame.replace(12, 12, fields({{0x88a8'00c8'8100'6064, 8}})); }
void to_sll(Frame& frame) {
    frame.replace(0, 12, fields({{0x0000'0001'0006, 6}, {frame.at(6, 6) << 16, 8}}));
}
void to_sll2(Frame& frame) {
    frame.replace(0, ethernet,
                  fields({{frame.at(12, 2), 2}, {2, 6}, {0x0001'00'06, 4}, {frame.at(6, 6) << 16, 8}}));
}
void to_gre(Frame& frame) { wrap(frame, 47, fields({{0x6558, 4}})); }
void to_erspan2(Frame& frame) {
    wrap(frame, 47, fields({{0x1000'88be, 4}, {1, 4}, {0x1000'0001, 4}, {0, 4}}));
}
void to_erspan3(Frame& frame) {
    wrap(frame, 47, fields({{0x1000'22eb, 4}, {1, 4}, {0x2000'0001, 4}, {0, 8}}));
}
void to_erspan3_ip(Frame& frame) {
    to_raw_ip(frame);
    wrap(frame, 47, fields({{0x1000'22eb, 4}, {1, 4}, {0x2000'0001, 4}, {0x0800, 8}}));
}
void to_spectrum(Frame& frame) { wrap(frame, 47, fields({{0x8949, 4}}) + Bytes(22)); }
void to_vn_tag(Frame& frame) { frame.replace(12, 12, fields({{0x8926'8001'0002, 6}})); }
void to_arista(Frame& frame) {
    frame.replace(
        12, 12,
        fields({{0xd28b'0001'0010, 6}, {frame.time / 1'000'000'000, 4}, {frame.time % 1'000'000'000, 4}}));
}
/// `start` is the header's first word.
template <std::uint16_t Port, std::uint32_t Start = 0x0800'0000>
void to_vxlan(Frame& frame) {
    wrap(frame, 17,
         fields({{50000, 2}, {Port, 2}, {16 + frame.length(), 2}, {0, 2}, {Start, 4}, {0x2a00, 4}}));
}

template <void (*Change)(Frame&), std::uint32_t LinkType = 1>
void each(Capture& capture) {
    if (capture.link_type != 1) throw std::invalid_argument("this form needs Ethernet frames");
    for (Frame& frame : capture.frames) {
        if (frame.bytes.size() < ethernet)
            throw std::runtime_error("a frame is shorter than an Ethernet header");
        Change(frame);
    }
    capture.link_type = LinkType;
}

void mirror(Capture& capture) {
    std::vector<Frame> twice;
    for (const Frame& frame : capture.frames) twice.insert(twice.end(), 2, frame);
    capture.frames = std::move(twice);
}

/// Keeps the RoCE frames from the sender of the first one, or those from all others.
template <bool Forward>
void one_direction(Capture& capture) {
    std::erase_if(capture.frames, [](const Frame& frame) { return !frame.is_roce(); });
    if (capture.frames.empty()) return;
    const std::uint64_t first = capture.frames[0].at(26, 4);
    std::erase_if(capture.frames,
                  [first](const Frame& frame) { return (frame.at(26, 4) == first) != Forward; });
}

struct Form {
    const char* name;
    void (*apply)(Capture&);
};

constexpr Form forms[] = {
    {"vlan", each<to_vlan>},
    {"qinq", each<to_qinq>},
    {"fcs", each<add_fcs>},
    {"sll", each<to_sll, 113>},
    {"sll2", each<to_sll2, 276>},
    {"raw-ip", each<to_raw_ip, 101>},
    {"erspan2", each<to_erspan2>},
    {"erspan3", each<to_erspan3>},
    {"gre", each<to_gre>},
    {"gre-ip", each<to_gre_ip>},
    {"erspan3-ip", each<to_erspan3_ip>},
    {"spectrum", each<to_spectrum>},
    {"vn-tag", each<to_vn_tag>},
    {"arista", each<to_arista>},
    {"vxlan", each<to_vxlan<4789>>},
    {"vxlan-8472", each<to_vxlan<8472>>},
    {"vxlan-gpe", each<to_vxlan<4790, 0x0c00'0003>>},

    {"ipv6", each<to_ipv6>},
    {"rocev1", each<to_roce_v1>},
    {"erf", each<to_erf, 197>},
    {"infiniband", each<to_infiniband<false>, 247>},
    {"infiniband-grh", each<to_infiniband<true>, 247>},
    {"big-endian", [](Capture& capture) { capture.big_endian = true; }},
    {"port-14791", each<to_port>},
    {"mirrored", mirror},
    {"forward", one_direction<true>},
    {"reverse", one_direction<false>},
};

Capture read_capture(const std::string& path) {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    const std::unique_ptr<pcap_t, decltype(&pcap_close)> file(
        pcap_open_offline_with_tstamp_precision(path.c_str(), PCAP_TSTAMP_PRECISION_NANO, error.data()),
        pcap_close);
    if (!file) throw std::runtime_error(error.data());
    if (pcap_datalink(file.get()) != DLT_EN10MB)
        throw std::runtime_error(path + " is not an Ethernet capture");
    Capture capture;
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* data = nullptr;
    for (int status = 0; (status = pcap_next_ex(file.get(), &header, &data)) != PCAP_ERROR_BREAK;) {
        if (status != 1) throw std::runtime_error(pcap_geterr(file.get()));
        capture.frames.push_back({Bytes(data, data + header->caplen),
                                  header->ts.tv_sec * 1'000'000'000 + header->ts.tv_usec,
                                  header->len - header->caplen});
    }
    return capture;
}

}  // namespace

std::vector<std::string> rewrite_forms() {
    std::vector<std::string> names;
    for (const Form& form : forms) names.emplace_back(form.name);
    return names;
}

void rewrite(const std::vector<std::string>& names, const std::string& input, const std::string& output) {
    Capture capture = read_capture(input);
    for (const std::string& name : names) {
        const auto* form = std::ranges::find(forms, name, &Form::name);
        if (form == std::end(forms)) throw std::invalid_argument("no such form: " + name);
        form->apply(capture);
    }
    PcapFile file(output, capture.link_type, capture.big_endian);
    for (const Frame& frame : capture.frames) file.write(frame.time, frame.bytes, frame.length());
    file.close();
}

}  // namespace rdmascope::testing
