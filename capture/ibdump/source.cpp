#include "capture/ibdump/source.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <atomic>
#include <thread>

#include "capture/format/decoder.hpp"
#include "capture/ibdump/minder.hpp"
#include "capture/system/sysfs.hpp"

namespace rdmascope::capture::ibdump {
namespace {

using namespace std::chrono_literals;

/// Decodes the pcap stream as it comes. A Reader would wait for the rest of a record, and this must not.
class PipeQueue final : public PacketQueue {
public:
    explicit PipeQueue(int fd) : fd_(fd) { contents_.records = records_.data(); }

    std::span<const Record> next() override {
        for (;;) {
            contents_.record_count = 0;
            if (!decode() && !read_more()) return {};
            if (contents_.record_count != 0) return std::span(records_).first(contents_.record_count);
        }
    }

    void wait(std::chrono::milliseconds limit) override {
        pollfd pipe{fd_, POLLIN, 0};
        if (poll(&pipe, 1, static_cast<int>(limit.count())) > 0 && (pipe.revents & POLLIN) == 0)
            std::this_thread::sleep_for(limit);
    }

    /// For any thread.
    bool is_garbled() const { return is_garbled_; }

private:
    static constexpr std::size_t buffer_size = 1 << 20;

    /// Whether it got any further. A garbled stream is still read, so that ibdump can end.
    bool decode() {
        const std::span<const std::uint8_t> bytes = std::span(buffer_).subspan(start_, end_ - start_);
        if (bytes.size() < 4) return false;
        if (!decoder_) decoder_ = make_pcap_decoder(bytes.first<4>());
        if (is_garbled_ || !decoder_) {
            is_garbled_ = true;
            start_ = end_;
            return false;
        }
        try {
            const Progress progress = decoder_->decode(bytes, contents_);
            start_ += progress.consumed;
            is_garbled_ =
                !progress.damage.empty() || progress.needed > buffer_size ||
                (!contents_.interfaces.empty() && contents_.interfaces.front().link_type != link_type_erf);
            return progress.consumed != 0 || is_garbled_;
        } catch (const ReadError&) {
            is_garbled_ = true;
            return true;
        }
    }

    bool read_more() {
        std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
        end_ -= std::exchange(start_, 0);
        const ssize_t count = read(fd_, buffer_.data() + end_, buffer_size - end_);
        if (count > 0) end_ += count;
        return count > 0;
    }

    int fd_;
    std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(buffer_size);
    /// The bytes that are not yet decoded.
    std::size_t start_ = 0;
    std::size_t end_ = 0;
    std::unique_ptr<Decoder> decoder_;
    std::array<Record, max_batch_records> records_;
    FileContents contents_;
    std::atomic<bool> is_garbled_ = false;
};

class IbdumpSource final : public Source {
public:
    IbdumpSource(const verbs::Port& port, std::unique_ptr<Minder> minder)
        : port_(port),
          minder_(std::move(minder)),
          queue_(minder_->packets()),
          description_{.link_type = link_type_erf,
                       .name = port.name(),
                       .description = port.summary(),
                       .bits_per_second = port.bits_per_second,
                       .comments = {"ibdump: software timestamps in microseconds, drops unknown"}} {}

    const format::InterfaceDescription& description() const override { return description_; }
    std::chrono::milliseconds delivery_delay() const override { return 20ms; }
    std::vector<PacketQueue*> queues() override { return {&queue_}; }

    /// ibdump gives no sign before its first packet, but it fails early if it fails.
    void start() override {
        minder_->start(port_.device, port_.number);
        if (const std::optional<int> status = minder_->wait(300ms))
            throw std::runtime_error(explain_end(*status));
    }

    void begin_stop() override {
        is_over_ = true;
        minder_->stop();
    }

    void stop() override {
        begin_stop();
        if (minder_->wait(10s)) return;
        events_.push_back({port_.name() +
                               ": ibdump has not stopped yet. Do not kill it: only it can switch the "
                               "adapter's sniffer off.",
                           true});
    }

    SourceDrops drops() override { return {}; }

    std::vector<SourceEvent> events() override {
        read_messages();
        if (!is_over_) follow_link();
        if (const std::optional<int> status = is_over_ ? std::nullopt : minder_->wait(0ms)) {
            events_.push_back({explain_end(*status), true});
        } else if (!is_over_ && queue_.is_garbled()) {
            events_.push_back(
                {port_.name() + ": what ibdump writes is no pcap of InfiniBand packets.", true});
        }
        return std::exchange(events_, {});
    }

private:
    void read_messages() {
        constexpr std::size_t most_kept = 1024;
        std::array<char, most_kept> text{};
        for (ssize_t count = 0; (count = read(minder_->messages(), text.data(), text.size())) > 0;) {
            messages_.append(text.data(), count);
            messages_.erase(0, messages_.size() - std::min(messages_.size(), most_kept));
        }
    }

    /// ibdump says nothing of the link.
    void follow_link() {
        constexpr int active = 4;
        const bool is_up = read_value<int>(port_.folder() / "state").value_or(active) == active;
        if (std::exchange(is_link_up_, is_up) == is_up) return;
        events_.push_back({port_.name() + (is_up ? ": the link is up; the capture goes on."
                                                 : ": the link is down; the capture waits for it."),
                           false, is_up});
    }

    std::string explain_end(int status) {
        read_messages();
        std::ranges::replace(messages_, '\n', ' ');
        messages_.erase(messages_.find_last_not_of(' ') + 1);
        return fmt::format("{}: ibdump has ended with status {}{}{}{}", port_.name(), status,
                           messages_.empty() ? "." : ": ", messages_,
                           getuid() == 0 ? "" : " (It needs root.)");
    }

    verbs::Port port_;
    std::unique_ptr<Minder> minder_;
    PipeQueue queue_;
    format::InterfaceDescription description_;
    std::vector<SourceEvent> events_;
    /// The end of what ibdump has said.
    std::string messages_;
    bool is_link_up_ = true;
    bool is_over_ = false;
};

}  // namespace

std::unique_ptr<Source> open_ibdump(const verbs::Port& port) {
    std::unique_ptr<Minder> minder = take_minder();
    if (!minder)
        throw SourceError(port.name(), "run ibdump", ENOENT, "It was not installed when rdmadump started.");
    return std::make_unique<IbdumpSource>(port, std::move(minder));
}

}  // namespace rdmascope::capture::ibdump
