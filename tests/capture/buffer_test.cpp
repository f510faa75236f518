// The buffer between a polling thread and the recording thread, through wraps and overflow.
#include <deque>
#include <random>

#include "capture/pipeline/block_buffer.hpp"
#include "tests/support/catch.hpp"

namespace rdmascope {
namespace {

using capture::BlockBuffer;

class BufferTrial {
public:
    explicit BufferTrial(std::size_t longest) : longest_(longest), noise_(longest + 100) {
        for (std::uint8_t& byte : noise_) byte = random_();
    }

    void step() {
        push();
        if (random_() % 3 == 0) buffer_.publish_all();
        if (random_() % 3 == 0) review();
        // Rarely enough that the buffer often runs full.
        if (random_() % (capacity / longest_) != 0) return;
        random_() % 2 == 0 ? take_bundles() : take_packets();
        buffer_.release();
    }

    int refused = 0;
    int pushed_quickly = 0;
    int bundles = 0;

private:
    static constexpr std::size_t capacity = 1 << 20;
    static constexpr std::uint32_t interface_id = 7;

    static capture::format::Buffer block_of(capture::Record record) {
        record.interface_id = interface_id;
        capture::format::Buffer block;
        capture::format::append_packet(block, record);
        return block;
    }

    void push() {
        const bool rare = random_() % 8 == 0;
        capture::format::Buffer options;
        if (rare && random_() % 2 == 0) capture::format::append_comment(options, "words");
        const capture::Record record{std::span(noise_).subspan(random_() % 100, random_() % longest_),
                                     options, ++time_ + static_cast<std::int64_t>(random_() % 9),
                                     rare ? random_() % 3 : 0, 1500};
        const std::uint32_t length = record.data.size();
        const bool was_promised = buffer_.has_room_for({&record, 1});
        const bool quickly = random_() % 2 == 0 && buffer_.push_plain({&record, 1}, &length) == 1;
        pushed_quickly += quickly ? 1 : 0;
        if (quickly || buffer_.push(record)) {
            expected_.push_back({block_of(record), record.time, record.dropped_before});
            return;
        }
        ++refused;
        if (was_promised || buffer_.producer_fill() < 0.7) FAIL("refused, with room to spare");
    }

    void review() {
        std::array<capture::Record, 2> records;
        for (const capture::Record& record : std::span(records).first(buffer_.review(records))) {
            const auto is_it = [&](const Expected& one) {
                return one.time == record.time && one.block == block_of(record);
            };
            if (std::none_of(expected_.rbegin(), expected_.rend(), is_it))
                FAIL("reviewed what was not pushed");
        }
        buffer_.publish_reviewed();
    }

    void take_packets() {
        for (capture::Record front; random_() % (capacity / longest_) != 0 && buffer_.front(front);) {
            if (front.interface_id != interface_id || block_of(front) != expected_.front().block ||
                front.dropped_before != expected_.front().dropped)
                FAIL("another packet came out");
            buffer_.pop(front);
            expected_.pop_front();
        }
    }

    void take_bundles() {
        const std::size_t count = std::min<std::size_t>(buffer_.bundle_count(), 1 + random_() % 3);
        for (std::size_t i = 0; i < count; ++i, ++bundles) check(buffer_.bundle(i));
        if (count != 0) buffer_.pop_bundles(count);
    }

    void check(const capture::Bundle& bundle) {
        capture::format::Buffer blocks;
        std::uint64_t dropped = 0;
        bool is_in_time = true;
        for (std::uint64_t i = 0; i < bundle.packets; ++i, expected_.pop_front()) {
            const Expected& one = expected_.front();
            blocks.insert(blocks.end(), one.block.begin(), one.block.end());
            dropped += one.dropped;
            is_in_time &= one.time <= bundle.latest_time;
        }
        blocks.resize(blocks.size() + bundle.padding);
        capture::format::encode_padding(&blocks[blocks.size() - bundle.padding], bundle.padding);
        const std::span padded(bundle.blocks.data(), bundle.blocks.size() + bundle.padding);
        REQUIRE(std::ranges::equal(padded, blocks));
        REQUIRE(reinterpret_cast<std::uintptr_t>(padded.data() + padded.size()) % 4096 == 0);
        REQUIRE((is_in_time && bundle.dropped == dropped));
    }

    struct Expected {
        capture::format::Buffer block;
        std::int64_t time;
        std::uint64_t dropped;
    };

    std::size_t longest_;
    std::mt19937 random_{1};
    std::vector<std::uint8_t> noise_;
    BlockBuffer buffer_{capacity, {}, interface_id};
    std::deque<Expected> expected_;
    std::int64_t time_ = 0;
};

TEST_CASE("The buffer gives back what it took, packet by packet or in bundles") {
    const auto [longest, steps] =
        GENERATE(std::pair(200, 300'000), std::pair(9000, 30'000), std::pair(262'144, 2000));
    BufferTrial trial(longest);
    for (int step = 0; step < steps; ++step) trial.step();
    CHECK(trial.refused > 100);
    CHECK(trial.pushed_quickly > 100);
    CHECK(trial.bundles > 10);
}

}  // namespace
}  // namespace rdmascope
