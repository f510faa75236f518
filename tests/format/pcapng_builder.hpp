// Writes pcapng a field at a time, in either byte order. It shares no code with capture/format.
#pragma once

#include <cstdint>
#include <string>

namespace rdmascope::testing {

struct PcapngBuilder {
    bool big_endian = false;

    std::string number(std::uint64_t value, std::size_t size) const {
        std::string bytes;
        for (std::size_t i = 0; i < size; ++i) {
            bytes += static_cast<char>(value >> 8 * (big_endian ? size - 1 - i : i));
        }
        return bytes;
    }
    static std::string padded(const std::string& bytes) {
        return bytes + std::string(-bytes.size() % 4, '\0');
    }
    std::string time(std::uint64_t ticks) const { return number(ticks >> 32, 4) + number(ticks, 4); }

    std::string option(std::uint16_t code, const std::string& value) const {
        return number(code, 2) + number(value.size(), 2) + padded(value);
    }
    std::string comment(const std::string& text) const { return option(1, text); }
    std::string count(std::uint16_t code, std::uint64_t value) const {
        return option(code, number(value, 8));
    }

    std::string block(std::uint32_t type, const std::string& body, const std::string& options = "") const {
        const std::string all = padded(body) + options + (options.empty() ? "" : number(0, 4));
        return number(type, 4) + number(all.size() + 12, 4) + all + number(all.size() + 12, 4);
    }
    std::string section(const std::string& options = "") const {
        return block(0x0a0d0d0a, number(0x1a2b3c4d, 4) + number(1, 2) + number(0, 2) + number(~0ULL, 8),
                     options);
    }
    std::string describe(std::uint16_t link_type = 1, const std::string& options = "") const {
        return block(1, number(link_type, 2) + number(0, 2) + number(0, 4), options);
    }
    std::string packet(const std::string& data, std::uint64_t ticks = 0, const std::string& options = "",
                       std::uint32_t interface_id = 0) const {
        return block(
            6, number(interface_id, 4) + time(ticks) + number(data.size(), 4) + number(data.size(), 4) + data,
            options);
    }
    std::string simple_packet(const std::string& data) const {
        return block(3, number(data.size(), 4) + data);
    }
    std::string statistics(const std::string& options) const {
        return block(5, number(0, 4) + time(0), options);
    }
};

}  // namespace rdmascope::testing
