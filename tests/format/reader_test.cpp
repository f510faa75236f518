#include "capture/format/reader.hpp"

#include "capture/format/commented_copy.hpp"
#include "capture/format/options.hpp"
#include "tests/format/pcapng_builder.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace rdmascope::capture;
using rdmascope::testing::PcapngBuilder;
using Texts = std::vector<std::string>;

constexpr std::uint16_t if_speed = 8, if_tsresol = 9, if_tsoffset = 14, epb_flags = 2, epb_dropcount = 4;
constexpr std::uint16_t isb_starttime = 2, isb_ifdrop = 5, isb_osdrop = 7;
constexpr PcapngBuilder little{false};
constexpr PcapngBuilder big{true};

std::span<const std::uint8_t> as_bytes(const std::string& text) {
    return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

/// Everything that a reader tells of a file.
struct Contents {
    explicit Contents(const std::string& file) {
        Reader reader(as_bytes(file));
        while (const auto batch = reader.next()) {
            std::uint64_t frame = batch->first_frame;
            for (const Record& record : batch->records) {
                data.emplace_back(as_text(record.data));
                times.push_back(record.time);
                frames.push_back(frame++);
                link_types.push_back(reader.interfaces()[record.interface_id].link_type);
                for_each_comment(record.options, [&](std::string_view text) { comments.emplace_back(text); });
            }
        }
        file_comments.assign(reader.comments().begin(), reader.comments().end());
        drops = reported_drops(reader.interfaces());
        warning = reader.warning();
    }

    Texts data, comments, file_comments;
    std::vector<std::int64_t> times;
    std::vector<std::uint64_t> frames;
    std::vector<std::uint32_t> link_types;
    std::optional<std::uint64_t> drops;
    std::string warning;
};

std::string refusal(const std::string& file) {
    try {
        const Contents contents(file);
    } catch (const ReadError& error) {
        return error.what();
    }
    return "";
}

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

std::string pcap(const PcapngBuilder& b, std::uint32_t magic, const Texts& packets) {
    std::string file = b.number(magic, 4) + b.number(2, 2) + b.number(4, 2) + b.number(0, 8) +
                       b.number(65535, 4) + b.number(1, 4);
    for (const std::string& packet : packets) {
        file += b.number(3, 4) + b.number(7, 4) + b.number(packet.size(), 4) + b.number(packet.size(), 4) +
                packet;
    }
    return file;
}

/// The copy, with `text` on every packet.
std::string commented(const std::string& file, const std::string& text) {
    Reader reader(as_bytes(file));
    CommentedCopy copy({"verdict"});
    std::string out;
    while (const auto batch = reader.next()) {
        std::vector<PacketComment> comments(batch->records.size());
        for (std::size_t i = 0; i < comments.size(); ++i) comments[i] = {i, text};
        out += as_text(copy.copy(reader, *batch, comments));
    }
    return out;
}

}  // namespace

TEST_CASE("pcap is read in either byte order and time unit") {
    const PcapngBuilder b{GENERATE(false, true)};
    const Contents coarse(pcap(b, 0xa1b2c3d4, {"one", "three"}));
    CHECK(coarse.data == Texts{"one", "three"});
    CHECK(coarse.times[0] == 3'000'007'000);
    CHECK(!coarse.drops);
    CHECK(coarse.warning.empty());
    CHECK(Contents(pcap(b, 0xa1b23c4d, {"one"})).times[0] == 3'000'000'007);
}

TEST_CASE("old variants of pcap are read, or refused by name") {
    const PcapngBuilder b{GENERATE(false, true)};
    const auto with_minor_version = [&](std::string file, int minor) {
        return file.replace(6, 2, b.number(minor, 2));
    };
    // Before version 2.3, the length on the wire came first.
    std::string swapped = with_minor_version(pcap(b, 0xa1b2c3d4, {"one", "three"}), 2);
    swapped.replace(32, 4, b.number(1500, 4));
    CHECK(Contents(swapped).data == Texts{"one", "three"});
    CHECK(has(refusal(swapped.replace(20, 4, b.number(6, 4))), "AIX"));
    CHECK(has(refusal(pcap(b, 0x1c0001ac, {"one"})), "Ixia"));
}

TEST_CASE("each section has its own byte order and interfaces") {
    const Contents read(little.section() + little.describe(1) + little.describe(113) +
                        little.packet("a", 0, "", 1) + little.packet("b") + big.section() +
                        big.describe(247) + big.packet("c", 0, big.comment("hi")));
    CHECK(read.data == Texts{"a", "b", "c"});
    CHECK(read.link_types == std::vector<std::uint32_t>{113, 1, 247});
    CHECK(read.comments == Texts{"hi"});
}

TEST_CASE("times follow the interface's resolution and offset") {
    const PcapngBuilder b{GENERATE(false, true)};
    const auto time = [&](const std::string& options, std::uint64_t ticks) {
        return Contents(b.section() + b.describe(1, options) + b.packet("x", ticks)).times.at(0);
    };
    CHECK(time("", 5) == 5000);
    CHECK(time(b.option(if_tsresol, "\x09"), 1'700'000'000'000'000'005) == 1'700'000'000'000'000'005);
    CHECK(time(b.option(if_tsresol, "\x0c"), 2'000'000'005'000) == 2'000'000'005);
    CHECK(time(b.option(if_tsresol, "\x8a"), 1536) == 1'500'000'000);
    CHECK(time(b.count(if_tsoffset, 10), 5) == 10'000'005'000);
}

TEST_CASE("frames are numbered as in Wireshark") {
    const auto& b = little;
    const Contents read(b.section() + b.describe() + b.packet("a") + b.block(4, b.number(0, 4)) +
                        b.simple_packet("b") + b.block(0xbad, "vendor") + b.packet("c"));
    CHECK(read.data == Texts{"a", "b", "c"});
    CHECK(read.frames == std::vector<std::uint64_t>{1, 2, 4});
}

TEST_CASE("packets keep their bytes across batches and refills") {
    Texts packets;
    for (std::size_t i = 0; i < 2000; ++i)
        packets.emplace_back(i == 700 ? 200'000 : 1 + i % 301, 'a' + i % 26);
    std::string file = little.section() + little.describe();
    for (const std::string& packet : packets) file += little.packet(packet);
    CHECK((Contents(file).data == packets));
    CHECK((Contents(pcap(big, 0xa1b2c3d4, packets)).data == packets));
}

TEST_CASE("each reported drop counts once") {
    const PcapngBuilder b{GENERATE(false, true)};
    const std::string head = b.section() + b.describe();
    const auto dropping = [&](std::uint64_t ticks, int count) {
        return b.packet("x", ticks, b.count(epb_dropcount, count));
    };
    const auto since = [&](std::uint64_t ticks, int count) {
        return b.statistics(b.option(isb_starttime, b.time(ticks)) + b.count(isb_ifdrop, count));
    };
    CHECK(!Contents(head + b.packet("x")).drops);
    CHECK(!Contents(head + b.statistics(b.count(isb_ifdrop, ~0ULL))).drops);
    CHECK(Contents(head + since(0, 0)).drops == 0U);
    CHECK(Contents(head + dropping(1, 3) + dropping(2, 4)).drops == 7U);
    CHECK(Contents(head + dropping(1, 3) + b.statistics(b.count(isb_ifdrop, 3) + b.count(isb_osdrop, 2)))
              .drops == 5U);
    // Rotated files, whose statistics count from the start of the capture or from that of the file.
    CHECK(Contents(head + dropping(5, 3) + since(1, 3) + head + dropping(15, 4) + since(1, 7)).drops == 7U);
    CHECK(Contents(head + dropping(5, 3) + since(1, 3) + head + dropping(15, 4) + since(10, 4)).drops == 7U);

    // One file or interface without a count makes "none" unknown, unless later statistics cover its time.
    const std::string counted = head + b.packet("x", 5) + since(1, 0), silent = head + b.packet("x", 15);
    CHECK(!Contents(counted + silent).drops);
    CHECK(!Contents(silent + head + since(20, 0)).drops);
    CHECK(!Contents(head + b.describe() + since(1, 0)).drops);
    CHECK(!Contents(head + b.statistics(b.count(isb_osdrop, 0))).drops);
    CHECK(Contents(silent + head + head + since(1, 0)).drops == 0U);
    CHECK(Contents(head + dropping(1, 0)).drops == 0U);
    CHECK(Contents(head + since(1, 3) + silent).drops == 3U);
}

TEST_CASE("An interface has a speed only if the file gives one") {
    const PcapngBuilder b{.big_endian = GENERATE(false, true)};
    const std::string file = b.section() + b.describe(1, b.count(if_speed, 400'000'000'000)) + b.describe() +
                             b.describe(1, b.count(if_speed, 0));
    Reader reader(std::span(reinterpret_cast<const std::uint8_t*>(file.data()), file.size()));
    while (reader.next()) {
    }
    REQUIRE(reader.interfaces().size() == 3);
    CHECK(reader.interfaces()[0].bits_per_second == 400'000'000'000U);
    CHECK(!reader.interfaces()[1].bits_per_second);
    CHECK(!reader.interfaces()[2].bits_per_second);
}

TEST_CASE("a file cut anywhere in a record yields the packets before it, and a warning") {
    const std::string whole =
        GENERATE(pcap(little, 0xa1b2c3d4, {"first", "second"}),
                 big.section() + big.describe() + big.packet("first") + big.packet("second"));
    for (std::size_t missing = 1; missing < 22; ++missing) {
        const Contents read(whole.substr(0, whole.size() - missing));
        CHECK(read.data == Texts{"first"});
        CHECK(has(read.warning, "cut off in the middle of a record, after frame 1"));
    }
    const Contents killed(whole + std::string(300'000, '\0'));
    CHECK(killed.data.size() == 2);
    CHECK(has(killed.warning, "ends in zeros"));
}

TEST_CASE("damage ends the reading and is named") {
    const auto& b = little;
    const std::string good = b.section() + b.describe() + b.packet("first");
    const auto warning_with = [&](std::size_t at, std::uint32_t value) {
        const Contents read(good + b.packet("next").replace(at, 4, b.number(value, 4)) + b.packet("last"));
        CHECK(read.data == Texts{"first"});
        return read.warning;
    };
    CHECK(has(warning_with(4, 13), "impossible length 13"));
    CHECK(has(warning_with(4, 0xffff'fff0), "the limit is 16777216"));
    CHECK(has(warning_with(8, 1), "interface that is not described"));
    CHECK(has(warning_with(20, 5), "longer than its block"));
    CHECK(has(warning_with(32, 40), "two lengths differ"));
}

TEST_CASE("what is not a capture is refused with the cause") {
    CHECK(has(refusal(""), "it is empty"));
    CHECK(has(refusal("12:00:01 IP 192.0.2.1 > 192.0.2.2\n"), "it is text"));
    CHECK(has(refusal("PK\3\4 and so on"), "zip archive"));
    CHECK(has(refusal("\1\2\3\4\5\6"), "it begins with 01 02 03 04"));
    CHECK(has(refusal(pcap(little, 0xa1b2c3d4, {}).substr(0, 10)), "cut off"));
    CHECK(has(refusal(little.section() + little.describe(1, little.option(if_tsresol, "\x7f"))),
              "out of range"));
    std::string crowded = little.section();
    for (std::uint32_t i = 0; i <= max_interfaces; ++i) crowded += little.describe();
    CHECK(has(refusal(crowded), "more than 65536 interfaces"));
}

TEST_CASE("a commented copy keeps every block and option, and adds no comment twice") {
    const PcapngBuilder b{GENERATE(false, true)};
    const std::string kept =
        b.option(epb_flags, b.number(1, 4)) + b.comment("mine") + b.option(2989, "vendor's");
    const std::string between = b.describe(1, b.comment("port")) + b.block(0x1234, "unknown");
    const std::string end = b.statistics(b.count(isb_ifdrop, 9));
    const std::string copy =
        commented(b.section(b.comment("lab")) + between + b.packet("abcde", 7, kept) + end, "new");
    CHECK(copy == b.section(b.comment("lab") + b.comment("verdict")) + between +
                      b.packet("abcde", 7, kept + b.comment("new")) + end);
    CHECK(commented(copy, "new") == copy);
}

TEST_CASE("packets that cannot have comments are copied to blocks that can") {
    const std::string file =
        GENERATE(pcap(big, 0xa1b23c4d, {"one", "three"}),
                 big.section() + big.describe() + big.simple_packet("one") + big.simple_packet("three"));
    const Contents copy(commented(file, "new"));
    CHECK(copy.data == Texts{"one", "three"});
    CHECK(copy.times == Contents(file).times);
    CHECK(copy.comments == Texts{"new", "new"});
    CHECK(copy.file_comments == Texts{"verdict"});
}
