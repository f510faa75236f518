#include "capture/format/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "capture/format/decoder.hpp"
#include "capture/format/input.hpp"
#include "capture/format/options.hpp"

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

struct Reader::State {
    explicit State(std::unique_ptr<Input> input) : buffer(std::move(input)) {
        if (!recognise() && !buffer.bytes().empty()) {
            buffer.start_decompressing();
            recognise();
        }
        if (!decoder) refuse();
        const std::optional<Batch> header = read_batch();
        if (!header) throw ReadError(warning);
        pending = header;
    }

    bool recognise() {
        if (!buffer.fill(4)) return false;
        const auto magic = buffer.bytes().first<4>();
        decoder = make_pcapng_decoder(magic);
        format = decoder ? FileFormat::pcapng : FileFormat::pcap;
        if (!decoder) decoder = make_pcap_decoder(magic);
        return decoder != nullptr;
    }

    [[noreturn]] void refuse() const {
        if (!buffer.bytes().empty()) {
            throw ReadError("not a pcap or pcapng capture: " + describe_stranger(as_text(buffer.bytes())));
        }
        const std::string fault = buffer.input().fault();
        throw ReadError(fault.empty() ? "not a capture: it is empty" : fault);
    }

    std::optional<Batch> read_batch() {
        while (!ended) {
            contents.record_count = 0;
            const auto bytes = buffer.bytes();
            const Progress progress = decoder->decode(bytes, contents);
            if (progress.consumed != 0) {
                buffer.consume(progress.consumed);
                offset += progress.consumed;
                return Batch{.records = {contents.records.data(), contents.record_count},
                             .first_frame = contents.frames - contents.record_count + 1,
                             .bytes = bytes.first(progress.consumed)};
            }
            ended = !progress.damage.empty() || !buffer.fill(progress.needed);
            if (ended) warning = explain_end(progress);
        }
        return std::nullopt;
    }

    std::string explain_end(const Progress& progress) {
        const std::string place =
            contents.frames == 0 ? "before its first packet" : fmt::format("after frame {}", contents.frames);
        if (!progress.damage.empty()) {
            if (only_zeros_from(progress.zeros_at)) {
                return fmt::format("it ends in zeros {}, as when a capture is killed", place);
            }
            const auto text = fmt::format("it is damaged {}, at byte {}: {}", place, offset, progress.damage);
            if (contents.frames == 0) throw ReadError(text);
            return text + "; the rest is not read";
        }
        if (const std::string fault = buffer.input().fault(); !fault.empty()) return fault + " " + place;
        return buffer.bytes().empty() ? ""
                                      : fmt::format("it is cut off in the middle of a record, {}", place);
    }

    bool only_zeros_from(std::size_t at) {
        for (buffer.consume(at); buffer.fill(1); buffer.consume(buffer.bytes().size())) {
            if (std::ranges::any_of(buffer.bytes(), [](std::uint8_t byte) { return byte != 0; }))
                return false;
        }
        return true;
    }

    InputBuffer buffer;
    std::unique_ptr<Decoder> decoder;
    FileFormat format = FileFormat::pcap;
    FileContents contents;
    /// The file header, read early so that the constructor can refuse it.
    std::optional<Batch> pending;
    std::uint64_t offset = 0;
    bool ended = false;
    std::string warning;
};

Reader::Reader(const std::filesystem::path& path) : state_(std::make_unique<State>(open_file(path))) {}
Reader::Reader(std::span<const std::uint8_t> bytes) : state_(std::make_unique<State>(open_memory(bytes))) {}
Reader::Reader(std::unique_ptr<Input> input) : state_(std::make_unique<State>(std::move(input))) {}
Reader::~Reader() = default;
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;

std::optional<Batch> Reader::next() {
    return state_->pending ? std::exchange(state_->pending, std::nullopt) : state_->read_batch();
}

FileFormat Reader::format() const { return state_->format; }
std::span<const FileInterface> Reader::interfaces() const { return state_->contents.interfaces; }
std::span<const std::string> Reader::comments() const { return state_->contents.comments; }
std::span<const FileSummaryParts> Reader::summaries() const { return state_->contents.summaries; }
const std::string& Reader::warning() const { return state_->warning; }
std::uint64_t Reader::frames() const { return state_->contents.frames; }
std::uint64_t Reader::bytes_read() const { return state_->buffer.input().bytes_read(); }

}  // namespace rdmascope::capture
