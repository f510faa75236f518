// The input is what arrives on the extcap's control pipe. Its first byte sets how much comes with each read.
#include "extcap/wireshark/control.hpp"

#include <vector>

#include "tests/fuzz/require.hpp"

namespace {

using namespace rdmascope::extcap;
using rdmascope::testing::require;

std::vector<ControlMessage> receive(std::string_view stream, std::size_t read_size) {
    std::vector<ControlMessage> messages;
    std::string waiting;
    for (std::size_t at = 0; at < stream.size(); at += read_size) {
        waiting += stream.substr(at, read_size);
        for (ParsedControl parsed; (parsed = parse_control(waiting)).consumed != 0;) {
            require(parsed.consumed <= waiting.size(), "no more is consumed than has arrived");
            if (parsed.message) {
                require(encode_control(*parsed.message) == waiting.substr(0, parsed.consumed),
                        "a message encodes to the bytes that it came from");
                messages.push_back(*parsed.message);
            }
            waiting.erase(0, parsed.consumed);
        }
        require(waiting.size() < max_control_payload + 6, "at most one message waits");
    }
    return messages;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size == 0) return 0;
    const std::string_view stream(reinterpret_cast<const char*>(data) + 1, size - 1);
    // Exactly the fuzzer's allocation, so that the sanitizer sees a read past its end.
    parse_control(stream);
    require(receive(stream, data[0] + 1) == receive(stream, size), "reads may split the stream anywhere");
    return 0;
}
