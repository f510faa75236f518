#include "capture/format/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "capture/format/options.hpp"
#include "capture/format/reader_state.hpp"

namespace rdmascope::capture {
namespace {

using namespace std::string_view_literals;

/// Says what a file that is neither pcap nor pcapng seems to be.
std::string describe_stranger(std::string_view head) {
    static constexpr std::pair<std::string_view, std::string_view> known[] = {
        {"\xfd"
         "7zXZ"sv,
         "it is compressed with xz: pipe it in with xzcat"},
        {"BZh"sv, "it is compressed with bzip2: pipe it in with bzcat"},
        {"PK\3\4"sv, "it is a zip archive: unpack it first"},
    };
    for (const auto& [magic, description] : known) {
        if (head.starts_with(magic)) return std::string(description);
    }
    constexpr std::size_t tar_magic_at = 257;
    if (head.size() > tar_magic_at && head.substr(tar_magic_at).starts_with("ustar")) {
        return "it is a tar archive: unpack it first";
    }
    const auto is_text = [](unsigned char c) { return c >= ' ' || c == '\n' || c == '\r' || c == '\t'; };
    if (head.size() >= 4 && std::ranges::all_of(head.substr(0, 256), is_text)) {
        return "it is text (tcpdump and tshark save packets with -w FILE, not with > FILE)";
    }
    const std::span first(reinterpret_cast<const std::uint8_t*>(head.data()),
                          std::min<std::size_t>(head.size(), 4));
    return fmt::format("it begins with {:02x} (editcap converts other capture formats)",
                       fmt::join(first, " "));
}

}  // namespace

Reader::State::State(std::unique_ptr<Input> input) : buffer(std::move(input)) {
    if (!recognise() && !buffer.bytes().empty()) {
        buffer.start_decompressing();
        recognise();
    }
    if (!decoder_) refuse();
    pending = read_batch();
    if (!pending) throw ReadError(warning);
}

bool Reader::State::recognise() {
    if (!buffer.fill(4)) return false;
    const auto magic = buffer.bytes().first<4>();
    decoder_ = make_pcapng_decoder(magic);
    format = decoder_ ? FileFormat::pcapng : FileFormat::pcap;
    if (!decoder_) decoder_ = make_pcap_decoder(magic);
    return decoder_ != nullptr;
}

void Reader::State::refuse() const {
    if (!buffer.bytes().empty()) {
        throw ReadError("not a pcap or pcapng capture: " + describe_stranger(as_text(buffer.bytes())));
    }
    const std::string fault = buffer.input().fault();
    throw ReadError(fault.empty() ? "not a capture: it is empty" : fault);
}

std::optional<Batch> Reader::State::read_batch() {
    while (!ended) {
        std::span<const std::uint8_t> bytes = buffer.bytes();
        swapped_options_.clear();
        swapped_options_.reserve(bytes.size());
        const std::optional<Batch> batch = decode(bytes, records_, swapped_options_);
        buffer.consume(buffer.bytes().size() - bytes.size());
        if (batch) return batch;
        if (!ended && !buffer.fill(needed)) finish(!buffer.bytes().empty());
    }
    return std::nullopt;
}

std::optional<Batch> Reader::State::decode(std::span<const std::uint8_t>& bytes,
                                           std::span<Record, max_batch_records> records,
                                           std::vector<std::uint8_t>& swapped_options) {
    if (damage_.empty()) {
        contents.records = records.data();
        contents.record_count = 0;
        contents.swapped_options = &swapped_options;
        const Progress progress = decoder_->decode(bytes, contents);
        if (progress.consumed != 0) {
            offset_ += progress.consumed;
            needed = 0;
            return Batch{
                .records = records.first(contents.record_count),
                .first_frame = contents.frames - contents.record_count + 1,
                .bytes = std::exchange(bytes, bytes.subspan(progress.consumed)).first(progress.consumed)};
        }
        needed = progress.needed;
        if (progress.damage.empty()) return std::nullopt;
        damage_ = progress.damage;
        bytes = bytes.subspan(progress.zeros_at);
    }
    pass_over_zeros(std::exchange(bytes, bytes.last(0)));
    return std::nullopt;
}

/// What seems to be damage is only an early end, if nothing but zeros follows.
void Reader::State::pass_over_zeros(std::span<const std::uint8_t> bytes) {
    needed = 1;
    ended = std::ranges::any_of(bytes, [](std::uint8_t byte) { return byte != 0; });
    if (!ended) return;
    const auto text = fmt::format("it is damaged {}, at byte {}: {}", place(), offset_, damage_);
    if (contents.frames == 0) throw ReadError(text);
    warning = text + "; the rest is not read";
}

void Reader::State::finish(bool has_bytes_left) {
    ended = true;
    if (!damage_.empty()) {
        warning = fmt::format("it ends in zeros {}, as when a capture is killed", place());
    } else if (const std::string fault = buffer.input().fault(); !fault.empty()) {
        warning = fault + " " + place();
    } else if (has_bytes_left) {
        warning = fmt::format("it is cut off in the middle of a record, {}", place());
    }
}

std::string Reader::State::place() const {
    return contents.frames == 0 ? "before its first packet" : fmt::format("after frame {}", contents.frames);
}

Reader::Reader(const std::filesystem::path& path) : state_(std::make_unique<State>(open_file(path))) {}
Reader::Reader(std::span<const std::uint8_t> bytes) : state_(std::make_unique<State>(open_memory(bytes))) {}
Reader::Reader(std::unique_ptr<Input> input) : state_(std::make_unique<State>(std::move(input))) {}
Reader::~Reader() = default;
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;

std::optional<Batch> Reader::next() {
    return state_->pending ? std::exchange(state_->pending, std::nullopt) : state_->read_batch();
}

bool Reader::is_plain_file() const { return state_->buffer.input().plain_file() != nullptr; }
void Reader::map_ahead() { state_->buffer.start_mapping(); }

FileFormat Reader::format() const { return state_->format; }
std::span<const FileInterface> Reader::interfaces() const { return state_->contents.interfaces; }
std::span<const std::string> Reader::comments() const { return state_->contents.comments; }
std::span<const std::vector<std::uint8_t>> Reader::host_notes() const { return state_->contents.host_notes; }
std::span<const FileSummaryParts> Reader::summaries() const { return state_->contents.summaries; }
const std::string& Reader::warning() const { return state_->warning; }
std::uint64_t Reader::frames() const { return state_->contents.frames; }
std::uint64_t Reader::bytes_read() const { return state_->buffer.input().bytes_read(); }

}  // namespace rdmascope::capture
