#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace rdmascope::wire {

/// An IPv4 or IPv6 address, a GID or a LID. IPv4 is held as its GID, ::ffff:a.b.c.d, so the two compare
/// equal.
struct Address {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    static constexpr Address ipv4(std::uint32_t value) { return {0, 0xffff'0000'0000ULL | value}; }
    /// No port has a GID whose upper half is all ones, so LIDs live there.
    static constexpr Address lid(std::uint16_t value) { return {~std::uint64_t{0}, value}; }

    constexpr bool is_ipv4() const { return high == 0 && low >> 32 == 0xffff; }
    constexpr bool is_lid() const { return high == ~std::uint64_t{0} && low <= 0xffff; }

    constexpr bool is_link_local() const { return high >> 54 == 0xfe80 >> 6; }

    friend constexpr bool operator==(const Address&, const Address&) = default;
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated comparison.
    friend constexpr std::strong_ordering operator<=>(const Address&, const Address&) = default;
};

/// The addresses that begin with the same bits as this one.
struct Subnet {
    Address address;
    /// Of all 128 bits, also for IPv4.
    unsigned prefix_length = 128;

    constexpr bool contains(const Address& other) const {
        const std::uint64_t high = address.high ^ other.high;
        const int same_bits =
            high != 0 ? std::countl_zero(high) : 64 + std::countl_zero(address.low ^ other.low);
        return static_cast<unsigned>(same_bits) >= prefix_length;
    }
};

/// For tables that mix the result once more: the products only keep the parts apart.
struct AddressHash {
    std::size_t operator()(const Address& address) const {
        return (address.high * 0x9e3779b97f4a7c15 + address.low) * 0xd6e8feb86659fd93;
    }
    /// For a pair in which the order counts.
    std::size_t operator()(const std::pair<Address, Address>& pair) const {
        return std::rotl((*this)(pair.first), 27) + (*this)(pair.second);
    }
};

/// "192.0.2.1", "2001:db8::1" or "lid:7".
std::string to_string(const Address& address);

/// Reads what to_string() writes, and GIDs as sysfs, NCCL and perftest print them.
std::optional<Address> parse_address(std::string_view text);

/// Reads an address, or one with a prefix length: 192.0.2.0/24.
std::optional<Subnet> parse_subnet(std::string_view text);

/// Reads a QP number in decimal or, after 0x, in hex.
std::optional<std::uint32_t> parse_qpn(std::string_view text);

}  // namespace rdmascope::wire
