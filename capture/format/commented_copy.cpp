#include "capture/format/commented_copy.hpp"

#include <algorithm>
#include <utility>

#include "capture/format/options.hpp"

namespace rdmascope::capture {
namespace {

using boost::endian::order;
using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t max_option_length = 0xffff;
constexpr std::size_t section_length_at = 16;
constexpr std::size_t section_options_at = 24;

}  // namespace

Bytes CommentedCopy::copy(const Reader& reader, const Batch& batch, std::span<const PacketComment> comments) {
    out_.clear();
    const bool from_pcap = reader.format() == FileFormat::pcap;
    if (batch.records.empty()) {
        from_pcap ? begin_from_pcap(reader.interfaces().front()) : copy_other_block(batch.bytes);
        return out_;
    }
    if (!from_pcap && comments.empty()) return batch.bytes;

    Bytes rest = batch.bytes;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < batch.records.size(); ++i) {
        texts.clear();
        for (; !comments.empty() && comments.front().record == i; comments = comments.subspan(1)) {
            texts.push_back(comments.front().text);
        }
        if (from_pcap) {
            copy_pcap_record(batch.records[i], texts);
        } else {
            const Bytes block = rest.first(word(&rest[4]));
            copy_packet_block(block, batch.records[i], texts);
            rest = rest.subspan(block.size());
        }
    }
    return out_;
}

void CommentedCopy::begin_from_pcap(const FileInterface& described) {
    format::append_section_header(out_, {.comments = std::exchange(file_comments_, {})});
    format::InterfaceDescription description{.link_type = described.link_type,
                                             .snap_length = described.snap_length};
    if (described.fcs_bytes != 0) description.fcs_length = described.fcs_bytes;
    format::append_interface(out_, description);
}

void CommentedCopy::copy_pcap_record(Record record, std::span<const std::string> comments) {
    format::Buffer options;
    for (const std::string& comment : comments) format::append_comment(options, comment);
    record.options = options;
    format::append_packet(out_, record);
}

void CommentedCopy::copy_other_block(Bytes block) {
    if (word(block.data()) != pcapng::section_header_block) return append_padded(block);
    big_endian_ = load<std::uint32_t, order::big>(&block[8]) == pcapng::byte_order_magic;
    append_padded(block.first(section_length_at));
    // The section grows, so a length that it states would no longer hold.
    append(~std::uint64_t{0});
    const Bytes options = block.subspan(section_options_at, block.size() - section_options_at - 4);
    finish_block(0, options, std::exchange(file_comments_, {}));
}

void CommentedCopy::copy_packet_block(Bytes block, const Record& record,
                                      std::span<const std::string> comments) {
    if (comments.empty()) return append_padded(block);
    const std::size_t start = out_.size();
    if (word(block.data()) == pcapng::simple_packet_block) {
        // Only an enhanced block can have options. Its length follows; its interface and time are 0.
        const auto captured = static_cast<std::uint32_t>(record.data.size());
        for (const std::uint32_t field :
             {pcapng::enhanced_packet_block, 0U, 0U, 0U, 0U, captured, record.wire_length}) {
            append(field);
        }
        append_padded(record.data);
        return finish_block(start, {}, comments);
    }
    const std::size_t options_at = pcapng::packet_data_at + padded_to_word(record.data.size());
    append_padded(block.first(options_at));
    finish_block(start, block.subspan(options_at, block.size() - options_at - 4), comments);
}

/// Ends the block that begins at `start` with its old options and the new comments, and sets its length.
void CommentedCopy::finish_block(std::size_t start, Bytes options, std::span<const std::string> comments) {
    std::vector<std::string_view> present;
    const auto note = [&](std::uint16_t code, Bytes value) {
        if (code == pcapng::opt_comment) present.push_back(as_text(value));
    };
    append_padded(options.first(big_endian_ ? for_each_option<order::big>(options, note)
                                            : for_each_option(options, note)));
    for (const std::string& comment : comments) {
        if (std::ranges::find(present, comment) != present.end()) continue;
        const std::size_t length = std::min(comment.size(), max_option_length);
        append(pcapng::opt_comment);
        append(static_cast<std::uint16_t>(length));
        append_padded({reinterpret_cast<const std::uint8_t*>(comment.data()), length});
    }
    append(std::uint32_t{0});
    append(static_cast<std::uint32_t>(out_.size() + 4 - start));
    std::copy_n(out_.end() - 4, 4, out_.begin() + start + 4);
}

std::uint32_t CommentedCopy::word(const std::uint8_t* at) const {
    return big_endian_ ? load<std::uint32_t, order::big>(at) : load<std::uint32_t, order::little>(at);
}

template <class Integer>
void CommentedCopy::append(Integer value) {
    for (std::size_t i = 0; i < sizeof value; ++i) {
        out_.push_back(static_cast<std::uint8_t>(value >> 8 * (big_endian_ ? sizeof value - 1 - i : i)));
    }
}

void CommentedCopy::append_padded(Bytes bytes) {
    out_.insert(out_.end(), bytes.begin(), bytes.end());
    out_.resize(padded_to_word(out_.size()));
}

}  // namespace rdmascope::capture
