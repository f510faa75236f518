// Classic pcap files for tests, written without capture/format so that each checks the other.
#pragma once

#include <cstdint>
#include <fstream>
#include <span>
#include <string>
#include <vector>

namespace rdmascope::testing {

/// Writes nanosecond pcap. Throws when the file cannot be written.
class PcapFile {
public:
    PcapFile(const std::string& path, std::uint32_t link_type, bool big_endian = false);

    /// A `wire_length` of 0 means that the frame is whole.
    void write(std::int64_t time, std::span<const std::uint8_t> frame, std::uint32_t wire_length = 0);
    /// Reports a failure to write, which the destructor cannot.
    void close() { file_.close(); }

private:
    void store(std::uint8_t* at, std::uint32_t value, std::size_t size) const;
    void append(std::span<const std::uint8_t> bytes);

    std::vector<char> buffer_;
    std::ofstream file_;
    bool big_endian_;
};

}  // namespace rdmascope::testing
