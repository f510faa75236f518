// The input is a capture file. The reader may refuse it, and may do nothing worse.
#include "capture/format/reader.hpp"

#include <zlib.h>

#include "capture/format/counters.hpp"
#include "capture/format/options.hpp"
#include "tests/fuzz/require.hpp"

namespace {

using namespace rdmascope::capture;
using rdmascope::testing::require;

/// Reads every byte, so that the sanitizer sees a span that is too long.
void touch(std::span<const std::uint8_t> bytes) {
    const std::vector<std::uint8_t> copy(bytes.begin(), bytes.end());
    [[maybe_unused]] const volatile auto sum = adler32(0, copy.data(), copy.size());
}

void read_all(Reader& reader) {
    // A few compressed bytes can stand for any amount, and reading that is not a hang.
    constexpr std::uint64_t enough_frames = 100'000;
    std::uint64_t last_frame = 0;
    while (const auto batch = reader.next()) {
        require(batch->records.size() <= max_batch_records, "a batch has at most max_batch_records");
        touch(batch->bytes);
        for (const Record& record : batch->records) {
            require(record.interface_id < reader.interfaces().size(), "a record's interface exists");
            require(record.data.size() <= max_block_size, "a record is within the limit");
            touch(record.data);
            for_each_option(record.options, [](std::uint16_t, auto value) { touch(value); });
        }
        if (batch->records.empty()) continue;
        require(batch->first_frame > last_frame, "frame numbers rise");
        last_frame = batch->first_frame + batch->records.size() - 1;
        if (last_frame > enough_frames) break;
    }
    require(reader.frames() >= last_frame, "frames() counts every frame");
    reported_drops(reader.interfaces());
    for (const FileInterface& interface : reader.interfaces()) {
        for (const std::string& comment : interface.comments) format::parse_counters_comment(comment);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        Reader reader(std::span(data, size));
        read_all(reader);
    } catch (const ReadError& error) {
        require(*error.what() != '\0', "a refusal has a cause");
    }
    return 0;
}
