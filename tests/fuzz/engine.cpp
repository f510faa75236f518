// The parser and the engine. An input that is a capture tries the parser on damaged frames. Any other input
// is a script of well-formed packets, eight bytes each, which reaches states of the engine that damaged
// frames rarely do.
#include "dissector/analysis/engine.hpp"

#include <algorithm>

#include "capture/format/reader.hpp"
#include "dissector/analysis/skimmer.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "tests/fuzz/require.hpp"
#include "tests/support/frames.hpp"

namespace {

using namespace rdmascope;
using testing::Bytes;
using testing::require;

/// Each frame has an allocation of its own size, so that the sanitizer sees a read past its end.
struct Input {
    Bytes bytes;
    wire::LinkType link_type = wire::LinkType::ethernet;
    std::int64_t time = 0;
    bool after_omission = false;
};

std::vector<Input> from_capture(capture::Reader reader) {
    constexpr std::size_t enough = 2000;
    std::vector<Input> inputs;
    for (auto batch = reader.next(); batch && inputs.size() < enough; batch = reader.next()) {
        for (const capture::Record& record : batch->records) {
            const auto link_type =
                static_cast<wire::LinkType>(reader.interfaces()[record.interface_id].link_type);
            inputs.push_back({Bytes(record.data.begin(), record.data.end()), link_type, record.time});
        }
    }
    return inputs;
}

struct Step {
    std::uint8_t opcode;
    /// Direction, connection, and which end's PSNs.
    std::uint8_t flow;
    std::int8_t psn_step;
    std::uint8_t length;
    std::uint8_t syndrome;
    std::uint8_t wait;
    std::uint8_t counter;
    std::uint8_t oddities;
};

testing::Draft draft_for(const Step& step, const testing::Sender& sender, std::uint32_t psn) {
    constexpr std::array<std::uint32_t, 8> lengths{0, 1, 64, 256, 1024, 2048, 4096, 4100};
    switch (step.opcode) {
        case 0xf0:
            return sender.cm_req(
                {.starting_psn = psn, .mtu = 256U << step.length % 5, .ack_timeout = step.counter});
        case 0xf1: return sender.cm_rep(psn);
        case 0xf2: return sender.cm_rtu();
        case 0xf3: return sender.cm_rej(step.counter);
        case 0xf4: return sender.cm_dreq();
        default: break;
    }
    testing::Draft draft = sender.packet(step.opcode, psn, lengths[step.length % 8]);
    draft.dma_length = step.length == 0xff ? ~0U : draft.payload_length << step.length / 8;
    draft.syndrome = step.syndrome;
    draft.message_number = draft.identification = step.counter;
    draft.traffic_class = step.oddities & 3;
    draft.wrong_icrc = step.oddities & 4;
    return draft;
}

std::vector<Input> from_script(std::span<const std::uint8_t> script) {
    std::vector<Input> inputs;
    std::array<std::uint32_t, 8> psns{};
    std::int64_t time = 0;
    Bytes frame;
    for (; script.size() >= sizeof(Step); script = script.subspan(sizeof(Step))) {
        Step step{};
        std::copy_n(script.begin(), sizeof step, reinterpret_cast<std::uint8_t*>(&step));
        const std::uint32_t connection = step.flow >> 1 & 3;
        const testing::Sender forward{.qpn = 0x10 + connection,
                                      .peer_qpn = 0x20 + connection,
                                      .port = static_cast<std::uint16_t>(step.flow >> 6)};
        std::uint32_t& psn = psns[(step.flow ^ step.flow >> 3) % 2 + 2 * connection];
        psn += static_cast<std::uint32_t>(step.psn_step) << (step.oddities & 8 ? 16 : 0);
        const bool whole = step.opcode >= 0xf0 || step.oddities & 4;
        encode(draft_for(step, step.flow & 1 ? forward.peer() : forward, psn), frame,
               whole                ? ~0U
               : step.oddities & 16 ? 54
                                    : 96);
        if (step.opcode == 0xff) frame = testing::pfc_frame(connection, step.length % 8, step.counter << 8);
        time += ((std::int64_t{1} << step.wait % 40) - 1) * (step.oddities & 32 ? -1 : 1);
        inputs.push_back({frame, wire::LinkType::ethernet, time, step.oddities >= 0xc0});
    }
    return inputs;
}

void check_findings(const std::vector<analysis::Finding>& findings, std::size_t frames) {
    for (std::size_t i = 0; i < findings.size(); ++i) {
        const analysis::Finding& finding = findings[i];
        const std::string text =
            finding.summary() + finding.suspect + analysis::list_steps(finding.steps, " ") + finding.filter();
        require(!finding.summary().empty(), "a finding has a summary");
        require(std::ranges::all_of(text, [](unsigned char c) { return c >= ' ' && c != 0x7f; }),
                "no control codes");
        require(!finding.caused_by || *finding.caused_by < i, "a cause comes before its effects");
        require(std::ranges::is_sorted(finding.frames), "evidence frames ascend");
        require(finding.frames.empty() || (finding.frames.front() >= 1 && finding.frames.back() <= frames),
                "evidence frames exist");
        require(finding.time_lost.value_or(0) >= 0, "time lost is not negative");
    }
}

void analyse(const std::vector<Input>& inputs, std::size_t variant) {
    wire::Parser parser;
    // Nearly every mutation breaks the ICRC, and the engine may then ignore the frame.
    parser.check_icrc(variant % 2 == 0);
    analysis::Options options;
    if (variant / 2 % 4 == 0) options.max_flows = 4;
    if (variant / 8 % 2 == 0) options.slow_command = analysis::microsecond;

    using Links = std::vector<std::tuple<analysis::FlowId, analysis::FrameNumber, analysis::FrameNumber>>;
    const auto listening = [&](Links& links, bool has_fast_way) {
        analysis::Options changed = options;
        changed.has_fast_way = has_fast_way;
        changed.tell_acknowledgements = true;
        changed.on_event = [&links](const analysis::Event& event) {
            if (event.as<analysis::event::Acknowledged>() == nullptr) return;
            require(event.context < event.frame, "an ACK follows its request");
            links.emplace_back(event.flow, event.context, event.frame);
        };
        return changed;
    };
    Links by_fast_way, by_rules;
    analysis::Engine batched(listening(by_fast_way, true)), skimmed(options);
    analysis::Skimmer skimmer(skimmed, parser);
    analysis::Engine one_by_one(listening(by_rules, false));

    std::vector<analysis::Frame> frames(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        frames[i] = {.number = i + 1, .time = inputs[i].time, .after_omission = inputs[i].after_omission};
        parser.parse(inputs[i].link_type, inputs[i].bytes, frames[i].packet);
    }
    std::vector<analysis::Result> results(frames.size());
    batched.analyse(frames, results);
    for (std::size_t i = 0; i < frames.size(); ++i) {
        const analysis::Result result = one_by_one.analyse(frames[i]);
        require(result == results[i], "batches, the fast way and an early report change no result");
        const bool taken = inputs[i].link_type == wire::LinkType::ethernet && !inputs[i].after_omission &&
                           skimmer.take(inputs[i].bytes, i + 1, inputs[i].time);
        require(result.flags == (taken ? analysis::Flags{} : skimmer.analyse(frames[i])),
                "skimming changes no flag");
        require(std::max({result.acks_frame, result.original_frame, result.nak_for_frame}) <= i,
                "links point back");
        one_by_one.stream_of(result.flow);
        one_by_one.source_qp_of(result.flow);
        if (i == frames.size() / 2) one_by_one.report({}, {.qpns = {0x10}});
    }
    require(by_fast_way == by_rules, "the fast way tells the same acknowledgements");
    const analysis::Report report = one_by_one.report();
    require(report == skimmed.report(), "skimming changes no report");
    for (const auto& definition : analysis::flag_definitions) {
        const auto count = std::ranges::count_if(
            results, [&](const auto& result) { return result.flags.has(definition.flag); });
        require(report.totals[definition.flag] == static_cast<std::uint64_t>(count),
                "totals count the flagged frames");
    }
    for (const analysis::Connection& connection : report.connections) {
        require(std::ranges::min(connection.time_parts()) >= 0, "no part of the time is negative");
        require(!connection.filter().empty(), "a connection has a filter");
        require(connection.retransmitted_share().value_or(0) <= 1, "a share is at most 1");
        require(connection.goodput().value_or(0) >= 0, "goodput is not negative");
    }
    check_findings(report.findings, frames.size());
    check_findings(report.verdict, frames.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    std::vector<Input> inputs;
    try {
        inputs = from_capture(capture::Reader(std::span(data, size)));
    } catch (const capture::ReadError&) {
        inputs = from_script({data, size});
    }
    analyse(inputs, size);
    return 0;
}
