#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "capture/format/input.hpp"
#include "capture/format/reader.hpp"

namespace rdmascope::capture {
namespace {

class Decompressor final : public Input {
public:
    Decompressor(std::unique_ptr<Input> source, std::span<const std::uint8_t> head)
        : source_(std::move(source)), chunk_(head.begin(), head.end()), unread_(head.size()) {
        if (!archive_) throw std::bad_alloc();
        chunk_.resize(std::max(unread_, chunk_size));
        archive_read_support_filter_gzip(archive_.get());
        archive_read_support_filter_zstd(archive_.get());
        archive_read_support_filter_lz4(archive_.get());
        archive_read_support_format_raw(archive_.get());
        archive_read_support_format_empty(archive_.get());
        archive_entry* entry = nullptr;
        int status = archive_read_open(archive_.get(), this, nullptr, supply, nullptr);
        if (status == ARCHIVE_OK) status = archive_read_next_header(archive_.get(), &entry);
        ended_ = status != ARCHIVE_OK;
        if (status < ARCHIVE_OK) note_fault();
    }

    std::size_t read(std::span<std::uint8_t> into) override {
        // archive_read_data() would discard what it has copied when it then meets an error.
        while (block_.empty() && !ended_) fetch_block();
        const std::size_t count = std::min(into.size(), block_.size());
        std::copy_n(block_.begin(), count, into.begin());
        block_ = block_.subspan(count);
        return count;
    }
    std::uint64_t bytes_read() const override { return source_->bytes_read(); }
    std::string fault() const override { return fault_; }

private:
    static constexpr std::size_t chunk_size = 64 << 10;

    static la_ssize_t supply(archive* handle, void* self, const void** bytes) noexcept {
        auto& that = *static_cast<Decompressor*>(self);
        *bytes = that.chunk_.data();
        try {
            return that.unread_ != 0 ? std::exchange(that.unread_, 0) : that.source_->read(that.chunk_);
        } catch (const ReadError& error) {
            archive_set_error(handle, EIO, "%s", error.what());
            return ARCHIVE_FATAL;
        }
    }

    void fetch_block() {
        const void* bytes = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        const int status = archive_read_data_block(archive_.get(), &bytes, &size, &offset);
        ended_ = status != ARCHIVE_OK;
        if (!ended_) block_ = {static_cast<const std::uint8_t*>(bytes), size};
        if (status < ARCHIVE_OK) note_fault();
    }

    void note_fault() {
        const char* const text = archive_error_string(archive_.get());
        fault_ = "the compressed data is cut off or damaged";
        if (text != nullptr) fault_ += std::string(" (") + text + ")";
    }

    std::unique_ptr<Input> source_;
    std::vector<std::uint8_t> chunk_;
    /// Bytes at the start of `chunk_` that libarchive has yet to be given.
    std::size_t unread_;
    std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
    std::span<const std::uint8_t> block_;
    bool ended_ = false;
    std::string fault_;
};

}  // namespace

std::unique_ptr<Input> decompress(std::unique_ptr<Input> source, std::span<const std::uint8_t> head) {
    return std::make_unique<Decompressor>(std::move(source), head);
}

}  // namespace rdmascope::capture
