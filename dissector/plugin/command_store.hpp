// The storage commands of a capture, by the frames of their requests and replies.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/events/event.hpp"

namespace rdmascope::plugin {

struct CommandFacts {
    /// The other of its two frames, or 0.
    std::uint32_t partner = 0;
    std::uint16_t operation = 0;
    wire::StorageProtocol protocol{};
    bool is_reply = false;
    std::optional<std::uint32_t> status;
    std::optional<analysis::Delay> cause;
    analysis::Nanoseconds latency = analysis::Result::unknown;

    /// The value of rdma.command.code, and the row in the table of response times.
    std::uint32_t code() const {
        constexpr std::uint32_t codes_for_each = 0x400;
        return static_cast<std::uint32_t>(protocol) * codes_for_each +
               std::min<std::uint32_t>(operation, codes_for_each - 1);
    }
    bool has_failed() const { return is_failure(protocol, operation, status.value_or(0)); }
};

class CommandStore {
public:
    void put(std::uint32_t frame, const analysis::event::CommandSent& sent) {
        frames_[frame] = {.operation = sent.operation, .protocol = sent.protocol};
    }
    /// `request` is 0 if Wireshark no longer shows that frame.
    void put(std::uint32_t request, std::uint32_t reply, const analysis::event::Command& command) {
        const bool is_timed = command.reply == analysis::event::Command::Reply::seen;
        const CommandFacts facts{request,
                                 command.operation,
                                 command.protocol,
                                 true,
                                 command.status,
                                 command.cause,
                                 is_timed ? command.time.length() : analysis::Result::unknown};
        frames_[reply] = facts;
        if (request != 0)
            frames_[request] = {reply, facts.operation, facts.protocol, false,
                                {},    facts.cause,     facts.latency};
    }
    /// It lasts until the next put().
    const CommandFacts* find(std::uint32_t frame) const {
        const auto found = frames_.empty() ? frames_.end() : frames_.find(frame);
        return found != frames_.end() ? &found->second : nullptr;
    }

private:
    boost::unordered_flat_map<std::uint32_t, CommandFacts> frames_;
};

}  // namespace rdmascope::plugin
