// The stand-ins for addresses and names. They follow from a secret key, and cannot be undone without it.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <functional>
#include <span>
#include <string>

#include "dissector/wire/address.hpp"

namespace rdmascope::extcap {

class Pseudonyms {
public:
    using Mac = std::array<std::uint8_t, 6>;
    /// Told of each original once, with its stand-in.
    using Listener = std::function<void(const std::string& original, const std::string& stand_in)>;

    /// The same secret gives the same stand-ins.
    explicit Pseudonyms(std::string_view secret, Listener listener = {});
    static std::string make_secret();

    /// Two addresses share as long a prefix as before. Multicast, link-local and the like stay what they are.
    wire::Address of(const wire::Address& address);
    /// Also for a GUID. A group address stays one, and those with a fixed meaning are not changed.
    void replace_mac(std::span<std::uint8_t> mac);
    /// "host-1a2b3c4d".
    std::string of_name(std::string_view kind, const std::string& name);

private:
    /// The leading bits of a number.
    struct Prefix {
        wire::Address bits;
        unsigned length;
    };

    std::uint64_t hash(std::span<const std::uint8_t> bytes) const;
    wire::Address scramble(const wire::Address& number, unsigned first_bit,
                           std::span<const Prefix> kept) const;
    void tell(const std::string& original, const std::string& stand_in) const;

    std::array<std::uint8_t, 16> key_{};
    Listener listener_;
    boost::unordered_flat_map<wire::Address, wire::Address, wire::AddressHash> addresses_;
    boost::unordered_flat_map<std::uint64_t, std::uint64_t> macs_;
    boost::unordered_flat_map<std::string, std::string> names_;
};

}  // namespace rdmascope::extcap
