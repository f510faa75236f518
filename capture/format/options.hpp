// Walks the options of a pcapng block.
#pragma once

#include <boost/endian/conversion.hpp>

#include <cstdint>
#include <span>
#include <string_view>

#include "capture/format/pcapng_numbers.hpp"

namespace rdmascope::capture {

template <class Integer, boost::endian::order Order>
Integer load(const std::uint8_t* at) {
    return boost::endian::endian_load<Integer, sizeof(Integer), Order>(at);
}

constexpr std::size_t padded_to_word(std::size_t length) { return (length + 3) & ~std::size_t{3}; }

inline std::string_view as_text(std::span<const std::uint8_t> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Calls visit(code, value) for each whole option, and returns the bytes they take, without the end mark.
template <boost::endian::order Order = boost::endian::order::little, class Visit>
std::size_t for_each_option(std::span<const std::uint8_t> options, Visit&& visit) {
    std::size_t at = 0;
    while (options.size() - at >= 4) {
        const auto code = load<std::uint16_t, Order>(&options[at]);
        const auto length = load<std::uint16_t, Order>(&options[at + 2]);
        if (code == 0 || padded_to_word(length) > options.size() - at - 4) break;
        visit(code, options.subspan(at + 4, length));
        at += 4 + padded_to_word(length);
    }
    return at;
}

/// Calls visit(text) for each comment in Record::options.
template <class Visit>
void for_each_comment(std::span<const std::uint8_t> options, Visit&& visit) {
    for_each_option(options, [&](std::uint16_t code, std::span<const std::uint8_t> value) {
        if (code == pcapng::opt_comment) visit(as_text(value));
    });
}

}  // namespace rdmascope::capture
