// Stories about retries, and about connections that get nowhere.
#include <fmt/format.h>

#include "tests/model/stories/story.hpp"

namespace rdmascope::model {
namespace {

using namespace testing;
using Kind = analysis::FindingKind;
using Part = analysis::Blame::Part;

Expected timer_shows_in_retries(Stage& stage, Version version) {
    Qp& qp = stage.open();
    stage.work(qp, 10);
    const Draft request = qp.sender.write(qp.psn, 512);
    // Some adapters first retry after about 20 ms, whatever the QP's timeout.
    const std::int64_t early_retries = stage.random.between(version == Version::faulty ? 0 : 1, 2);
    for (std::int64_t i = 0; i < early_retries; ++i) {
        stage.send(qp, request);
        stage.wait(stage.random.between(16, 21) * millisecond);
    }
    version == Version::faulty ? stage.try_in_vain(qp, {request}) : stage.work(qp, 10);
    return {.kind = Kind::no_response,
            .phrases = {fmt::format("QP timeout of {},", stage.timeout_exponent)},
            .has_other_fault = true};
}

Expected nak_comes_late(Stage& stage, Version version) {
    Qp& qp = stage.open();
    stage.work(qp, 10);
    const Draft request = qp.sender.write(qp.psn, 512);
    version == Version::faulty ? stage.try_in_vain(qp, {request}) : stage.send(qp, request);
    stage.answer(qp, qp.peer().nak(qp.psn, 2).msn(qp.msn));
    return {Kind::remote_error, Part::application, {stage.address(2)}, {"R_Key 0x1234"}, true};
}

Expected tail_is_never_resent(Stage& stage, Version version) {
    Qp& qp = stage.open();
    stage.work(qp, 10);
    const std::uint32_t behind = stage.random.between(1, 20);
    const std::int64_t seconds = stage.random.between(2, 90);
    for (std::uint32_t n = 0; n <= behind; ++n) stage.send(qp, qp.sender.send(qp.psn + n));
    const bool repeats_one = version == Version::look_alike || stage.random.chance(0.5);
    // A QP with an RNR retry count of 0 is right to stay silent after an RNR NAK.
    const bool is_not_ready = repeats_one && stage.random.chance(0.5);
    stage.answer(qp, (is_not_ready ? qp.peer().rnr_nak(qp.psn) : qp.peer().nak(qp.psn)).msn(qp.msn));

    if (repeats_one) {
        stage.send(qp, qp.sender.send(qp.psn));
        // With selective repeat, the receiver has kept the rest.
        const std::uint32_t kept = version == Version::look_alike ? behind : 0;
        stage.answer(qp, qp.peer().ack(qp.psn + kept).msn(qp.msn + 1 + kept));
    }
    stage.idle(seconds * second);
    return {Kind::never_resent,
            Part::adapter,
            {stage.address(1)},
            {fmt::format("{} message", behind + !repeats_one), fmt::format("for {}.0", seconds)},
            true};
}

Expected sender_has_no_timer(Stage& stage, Version version) {
    Qp &qp = stage.open(), &other = stage.open();
    stage.work(qp, 10);
    stage.work(other, 10);
    // A request that asks for no ACK need not get one.
    const bool asks_for_ack = version == Version::faulty || stage.random.chance(0.5);
    for (std::uint32_t n = 0; n < 3; ++n)
        stage.send(qp, qp.sender.send(qp.psn + n).with(&Draft::ack_request, asks_for_ack));
    // Or the capture ends before a long timer would have run out.
    const std::int64_t seconds =
        version == Version::look_alike && asks_for_ack ? stage.random.between(1, 8) : 30;
    for (std::int64_t i = 0; i < seconds; ++i) {
        stage.wait(second);
        stage.work(other, 1);
    }
    return {Kind::never_resent, Part::adapter, {stage.address(1)}, {"3 messages", "for 30.0 s"}};
}

Expected message_restarts(Stage& stage, Version version) {
    Qp& qp = stage.open();
    stage.work(qp, stage.random.between(0, 1) * 10);
    const std::uint32_t packets = stage.random.between(60, 400), step = packets / 12;
    const std::vector<Draft> message = qp.sender.write_message(qp.psn, packets * qp.sender.mtu);
    for (std::uint32_t round = 1; round <= 8; ++round) {
        // An adapter may repeat whole messages, while the receiver keeps what it has.
        const std::uint32_t lost = version == Version::faulty ? 3 * step : round * step;
        stage.send(qp, {message.begin(), message.begin() + lost + 3});
        stage.answer(qp, qp.peer().nak(qp.psn + lost).msn(qp.msn));
    }
    return {Kind::no_progress, Part::adapter, {stage.address(1)}, {"7 times"}, true};
}

Expected answers_are_ignored(Stage& stage, Version version) {
    Qp& qp = stage.open();
    const bool reads = stage.random.chance(0.5);
    const bool reconnects = version == Version::look_alike && stage.random.chance(0.5);
    if (!reconnects) stage.work(qp, stage.random.between(0, 1) * 10);
    const std::int64_t retries = version == Version::look_alike && !reconnects ? stage.random.between(1, 3)
                                 : reads                                       ? stage.random.between(5, 60)
                                                                               : 7;
    const Nanoseconds start = stage.now, pace = reads ? 40 * stage.round_trip : stage.timeout();
    for (std::int64_t i = 0; i <= retries; ++i) {
        // New connections with the same numbers send the same packets, but not at a timer's pace.
        stage.now = reconnects ? stage.now + stage.random.between(100, 900) * millisecond : start + i * pace;
        stage.send(qp, reads ? qp.sender.read(qp.psn) : qp.sender.write(qp.psn));
        stage.answer(qp, (reads ? qp.peer().response(qp.psn) : qp.peer().ack(qp.psn)).msn(qp.msn + 1));
    }
    return {Kind::ignored_answers,
            Part::adapter,
            {stage.address(1)},
            {fmt::format(" {} times", retries)},
            !reconnects};
}

Expected server_never_replies(Stage& stage, Version version) {
    enum Ending : std::uint8_t { hangs, all_answered, always_slow, only_streams };
    const Ending ending =
        version == Version::faulty ? hangs : stage.random.one_of({all_answered, always_slow, only_streams});
    Qp& qp = stage.open();
    const bool uses_cm = stage.random.chance(0.6);
    if (uses_cm) stage.connect(qp);
    const auto call = [&] {
        stage.send(qp, qp.sender.send(qp.psn, 200));
        stage.answer(qp, qp.peer().ack(qp.psn++).msn(++qp.msn));
    };
    const std::int64_t seconds = stage.random.between(11, 300);
    for (std::int64_t calls = stage.random.between(4, 50); calls > 0; --calls) {
        for (int i = 0; i < (ending == only_streams ? 4 : 1); ++i) call();
        stage.wait(ending == always_slow ? std::min<std::int64_t>(seconds, 30) * second
                                         : 20 * stage.round_trip);
        stage.send(qp, qp.peer().send(qp.peer_psn, 100));
        stage.answer(qp, qp.sender.ack(qp.peer_psn++).msn(++qp.peer_msn));
    }
    if (ending != all_answered) call();
    stage.idle((ending == always_slow ? std::min<std::int64_t>(seconds, 30) : seconds) * second);
    if (uses_cm && stage.random.chance(0.5)) stage.send(qp, qp.sender.cm_dreq());
    return {Kind::no_reply, Part::application, {stage.address(2)}, {fmt::format("for {}", seconds)}};
}

}  // namespace

std::span<const Story> progress_stories() {
    static constexpr std::array all{
        Story{"timer_shows", "That fits a QP timeout", timer_shows_in_retries, true},
        Story{"nak_comes_late", "The NAK came only after", nak_comes_late, true},
        Story{"tail_never_resent", "retransmission logic of the adapter", tail_is_never_resent},
        Story{"no_timer", "when its timer runs out. This one", sender_has_no_timer},
        Story{"message_restarts", "This is a livelock", message_restarts},
        Story{"answers_ignored", "discards the answers", answers_are_ignored},
        Story{"never_replies", "did not reply", server_never_replies},
    };
    return all;
}

}  // namespace rdmascope::model
