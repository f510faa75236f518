#include "tests/support/pcap_file.hpp"

#include <stdexcept>

#include "tests/support/put.hpp"

namespace rdmascope::testing {

PcapFile::PcapFile(const std::string& path, std::uint32_t link_type, bool big_endian)
    : buffer_(1 << 20), big_endian_(big_endian) {
    file_.rdbuf()->pubsetbuf(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
    file_.open(path == "-" ? "/dev/stdout" : path, std::ios::binary);
    if (!file_) throw std::runtime_error("cannot write " + path);
    file_.exceptions(std::ios::badbit | std::ios::failbit);
    std::array<std::uint8_t, 24> header{};
    store(&header[0], 0xa1b2'3c4d, 4);
    store(&header[4], 2, 2);
    store(&header[6], 4, 2);
    store(&header[16], 262'144, 4);
    store(&header[20], link_type, 4);
    append(header);
}

void PcapFile::write(std::int64_t time, std::span<const std::uint8_t> frame, std::uint32_t wire_length) {
    std::array<std::uint8_t, 16> header{};
    store(&header[0], time / 1'000'000'000, 4);
    store(&header[4], time % 1'000'000'000, 4);
    store(&header[8], frame.size(), 4);
    store(&header[12], wire_length == 0 ? frame.size() : wire_length, 4);
    append(header);
    append(frame);
}

void PcapFile::store(std::uint8_t* at, std::uint32_t value, std::size_t size) const {
    (big_endian_ ? put : put_little)(at, value, size);
}

void PcapFile::append(std::span<const std::uint8_t> bytes) {
    file_.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
}

}  // namespace rdmascope::testing
