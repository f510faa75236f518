#include "dissector/wire/address.hpp"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#endif

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <charconv>

#include "dissector/wire/bytes.hpp"

namespace rdmascope::wire {
namespace {

using Octets = std::array<std::uint8_t, 16>;

Address from_octets(const Octets& octets) { return {be64(octets.data()), be64(octets.data() + 8)}; }

std::optional<std::uint32_t> parse_digits(std::string_view text, int base, std::uint32_t most) {
    std::uint32_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value, base);
    if (error != std::errc{} || stop != end || value > most) return std::nullopt;
    return value;
}

std::optional<std::uint32_t> parse_number(std::string_view text, std::uint32_t most) {
    const bool hex = text.starts_with("0x") || text.starts_with("0X");
    return parse_digits(text.substr(hex ? 2 : 0), hex ? 16 : 10, most);
}

/// perftest prints a GID as sixteen decimal bytes between colons.
std::optional<Address> parse_decimal_gid(std::string_view text) {
    Octets octets{};
    for (std::uint8_t& octet : octets) {
        const std::string_view digits = text.substr(0, text.find(':'));
        const auto value = parse_digits(digits, 10, 255);
        if (!value) return std::nullopt;
        octet = *value;
        text.remove_prefix(std::min(text.size(), digits.size() + 1));
    }
    return from_octets(octets);
}

}  // namespace

std::string to_string(const Address& address) {
    if (address.is_lid()) return "lid:" + std::to_string(address.low);
    Octets octets{};
    boost::endian::store_big_u64(octets.data(), address.high);
    boost::endian::store_big_u64(octets.data() + 8, address.low);
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address.is_ipv4()) return inet_ntop(AF_INET, octets.data() + 12, text.data(), text.size());
    return inet_ntop(AF_INET6, octets.data(), text.data(), text.size());
}

std::optional<Address> parse_address(std::string_view text) {
    if (boost::algorithm::istarts_with(text, "lid:")) {
        const auto lid = parse_number(text.substr(4), 0xffff);
        return lid ? std::optional(Address::lid(*lid)) : std::nullopt;
    }
    if (std::ranges::count(text, ':') == 15) return parse_decimal_gid(text);
    // NCCL names a peer as address<port>.
    const std::string bare(text.ends_with('>') ? text.substr(0, text.find('<')) : text);
    Octets octets{};
    if (inet_pton(AF_INET, bare.c_str(), octets.data()) == 1) return Address::ipv4(be32(octets.data()));
    if (inet_pton(AF_INET6, bare.c_str(), octets.data()) == 1) return from_octets(octets);
    return std::nullopt;
}

std::optional<Subnet> parse_subnet(std::string_view text) {
    const std::size_t slash = text.find('/');
    const std::optional<Address> address = parse_address(text.substr(0, slash));
    if (!address) return std::nullopt;
    if (slash == std::string_view::npos) return Subnet{*address};
    const unsigned bits = text.find(':') == std::string_view::npos ? 32 : 128;
    const auto length = parse_digits(text.substr(slash + 1), 10, bits);
    if (!length || address->is_lid()) return std::nullopt;
    return Subnet{*address, 128 - bits + *length};
}

std::optional<std::uint32_t> parse_qpn(std::string_view text) { return parse_number(text, 0xffffff); }

}  // namespace rdmascope::wire
