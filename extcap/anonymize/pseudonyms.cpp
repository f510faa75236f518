#include "extcap/anonymize/pseudonyms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <algorithm>
#include <stdexcept>

#include "dissector/wire/bytes.hpp"

namespace rdmascope::extcap {
namespace {

using wire::Address;

constexpr unsigned address_bits = 128, ipv4_at = 96, lid_at = 112;

void start_sodium() {
    if (sodium_init() < 0) throw std::runtime_error("--anonymize finds no source of random numbers.");
}

std::span<const std::uint8_t> bytes_of(std::string_view text) {
    return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

Address only_bit(unsigned bit) {
    return bit < 64 ? Address{1ULL << (63 - bit), 0} : Address{0, 1ULL << (127 - bit)};
}

}  // namespace

Pseudonyms::Pseudonyms(std::string_view secret, Listener listener) : listener_(std::move(listener)) {
    static_assert(sizeof(key_) == crypto_shorthash_KEYBYTES);
    start_sodium();
    crypto_generichash(key_.data(), key_.size(), bytes_of(secret).data(), secret.size(), nullptr, 0);
}

std::string Pseudonyms::make_secret() {
    start_sodium();
    std::array<std::uint8_t, 32> bytes{};
    randombytes_buf(bytes.data(), bytes.size());
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::uint64_t Pseudonyms::hash(std::span<const std::uint8_t> bytes) const {
    std::array<std::uint8_t, crypto_shorthash_BYTES> result{};
    crypto_shorthash(result.data(), bytes.data(), bytes.size(), key_.data());
    return wire::be64(result.data());
}

/// Each bit is flipped or not by the bits before it, which keeps prefixes together and loses nothing. No bit
/// is flipped that could lead into a `kept` prefix, or out of one.
Address Pseudonyms::scramble(const Address& number, unsigned first_bit, std::span<const Prefix> kept) const {
    Address result = number, before;
    for (unsigned bit = 0; bit < address_bits; ++bit) {
        const Address mask = only_bit(bit);
        const bool is_fixed =
            bit < first_bit || std::ranges::any_of(kept, [&](const Prefix& prefix) {
                return bit < prefix.length && wire::Subnet{prefix.bits, bit}.contains(number);
            });
        std::array<std::uint8_t, 17> question{static_cast<std::uint8_t>(bit)};
        boost::endian::store_big_u64(&question[1], before.high);
        boost::endian::store_big_u64(&question[9], before.low);
        if (!is_fixed && (hash(question) & 1) != 0) result = {result.high ^ mask.high, result.low ^ mask.low};
        before = {before.high | (number.high & mask.high), before.low | (number.low & mask.low)};
    }
    return result;
}

Address Pseudonyms::of(const Address& address) {
    // None, loopback, link-local, multicast, and broadcast.
    static constexpr auto ipv4 = std::to_array<Prefix>({{Address::ipv4(0), address_bits},
                                                        {Address::ipv4(127 << 24), ipv4_at + 8},
                                                        {Address::ipv4(0xa9fe'0000), ipv4_at + 16},
                                                        {Address::ipv4(0xe000'0000), ipv4_at + 4},
                                                        {Address::ipv4(~0U), address_bits}});
    // None with loopback, IPv4, global, link-local, and multicast.
    static constexpr auto ipv6 = std::to_array<Prefix>({{{}, address_bits},
                                                        {Address::ipv4(0), ipv4_at},
                                                        {{0x2ULL << 60, 0}, 3},
                                                        {{0xfe80ULL << 48, 0}, 64},
                                                        {{0xffULL << 56, 0}, 8}});
    const auto [found, is_new] = addresses_.try_emplace(address);
    if (!is_new) return found->second;
    constexpr std::uint64_t first_multicast_lid = 0xc000;
    if (!address.is_lid()) {
        found->second = address.is_ipv4() ? scramble(address, ipv4_at, ipv4) : scramble(address, 0, ipv6);
    } else if (address.low == 0 || address.low >= first_multicast_lid) {
        found->second = address;
    } else {
        // Subnet managers count from 1, so prefixes say nothing. Go round until it is a unicast LID again.
        Address next = address;
        do next = scramble(next, lid_at, {});
        while (next.low == 0 || next.low >= first_multicast_lid);
        found->second = next;
    }
    tell(to_string(address), to_string(found->second));
    return found->second;
}

void Pseudonyms::replace_mac(std::span<std::uint8_t> mac) {
    constexpr std::uint64_t broadcast = 0xffff'ffff'ffff, link_control = 0x0180'c200'0000;
    std::uint64_t number = 0;
    for (const std::uint8_t byte : mac) number = number << 8 | byte;
    if (number == 0 || number == broadcast || number >> 8 == link_control >> 8) return;

    const auto [found, is_new] = macs_.try_emplace(number);
    // It has no LID's and no IPv4 address's upper half.
    if (is_new) found->second = scramble({1, number}, address_bits - 8 * mac.size(), {}).low;
    const std::string original = is_new ? fmt::format("{:02x}", fmt::join(mac, ":")) : "";
    const std::uint8_t group_bit = mac[0] & 1;
    for (std::size_t i = 0; i < mac.size(); ++i) mac[i] = found->second >> 8 * (mac.size() - 1 - i);
    mac[0] = (mac[0] & ~1) | group_bit;
    if (is_new) tell(original, fmt::format("{:02x}", fmt::join(mac, ":")));
}

std::string Pseudonyms::of_name(std::string_view kind, const std::string& name) {
    if (name.empty()) return name;
    std::string stand_in = fmt::format("{}-{:08x}", kind, hash(bytes_of("name " + name)) >> 32);
    if (names_.try_emplace(stand_in, name).second) tell(name, stand_in);
    return stand_in;
}

void Pseudonyms::tell(const std::string& original, const std::string& stand_in) const {
    if (listener_ && original != stand_in) listener_(original, stand_in);
}

}  // namespace rdmascope::extcap
