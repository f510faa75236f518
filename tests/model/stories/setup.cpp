// Stories about CM, and about ends that were set up differently.
#include <fmt/format.h>

#include "tests/model/stories/story.hpp"

namespace rdmascope::model {
namespace {

using namespace testing;
using Kind = analysis::FindingKind;
using Part = analysis::Blame::Part;

Expected settings_differ(Stage& stage, Version version) {
    const std::uint64_t setting = stage.random.below(3);
    // RoCEv1's GIDs are IPv6 addresses here.
    if (setting == 0) stage.fabric = Fabric::ipv6;
    Qp& qp = stage.open();
    if (setting == 2) qp.vlan = 10;
    Qp back = qp.reversed();
    if (version == Version::faulty && setting == 0) qp.sender.fabric = Fabric::roce_v1;
    // A limited member may talk to a full one.
    if (setting == 1) back.p_key = version == Version::faulty ? 0x8005 : 0x7fff;
    if (version == Version::faulty && setting == 2) back.vlan = 20;
    stage.try_in_vain(qp, {qp.sender.send(qp.psn)}, [&] { stage.answer(back, back.sender.send(back.psn)); });
    const std::array<std::vector<std::string>, 3> phrases{
        {{"RoCEv1", "RoCEv2"}, {"P_Key 0x8005", "P_Key 0xffff"}, {"VLAN 10", "VLAN 20"}}};
    return {Kind::settings_mismatch,
            Part::configuration,
            {stage.address(1), stage.address(2)},
            phrases.at(setting),
            true};
}

Expected first_psns_differ(Stage& stage, Version version) {
    Qp& qp = stage.open();
    const std::uint32_t distance =
        stage.random.chance(0.5) ? stage.random.between(10, 900) : stage.random.between(100'000, 4'000'000);
    const std::vector<Draft> window{qp.sender.write(qp.psn), qp.sender.write(qp.psn + 1),
                                    qp.sender.write(qp.psn + 2)};
    if (version == Version::look_alike) {
        // The capture begins between a loss and its NAK.
        qp.msn = stage.random.below(2) * 1000;
        stage.send(qp, window);
        stage.answer(qp, qp.peer().nak(qp.psn -= 5).msn(qp.msn));
        stage.work(qp, 20, 64);
        return other_fault();
    }
    const bool is_ahead = stage.random.chance(0.5);
    const std::uint32_t expected = (is_ahead ? qp.psn - distance : qp.psn + distance) & 0xffffff;
    bool has_sent_nak = false;
    stage.try_in_vain(qp, window, [&] {
        if (!is_ahead) stage.answer(qp, qp.peer().ack(expected - 1));
        if (is_ahead && !std::exchange(has_sent_nak, true)) stage.answer(qp, qp.peer().nak(expected));
    });
    return {Kind::psn_mismatch,
            Part::configuration,
            {stage.address(1), stage.address(2)},
            {fmt::format("from PSN {} on", qp.psn), fmt::format("expects PSN {}.", expected)}};
}

Expected every_icrc_is_wrong(Stage& stage, Version version) {
    Qp& qp = stage.open();
    const Qp back = qp.reversed();
    if (version == Version::look_alike) {
        // The capture is taken before the adapter fills the ICRC in. Later the peer goes away.
        for (int i = 0; i < 10; ++i, ++qp.psn) {
            stage.send(qp, qp.sender.send(qp.psn).corrupted());
            stage.answer(qp, qp.peer().ack(qp.psn).msn(++qp.msn));
        }
    }
    const bool peer_sends = version == Version::faulty && stage.random.chance(0.5);
    stage.try_in_vain(qp, {qp.sender.send(qp.psn).corrupted()}, [&] {
        if (!peer_sends) return;
        stage.send(back, back.sender.send(back.psn));
        stage.answer(qp, qp.sender.ack(back.psn).msn(1).corrupted());
    });
    return {Kind::corruption, Part::adapter, {stage.address(1)}, {}, true};
}

Expected rnr_retries_run_out(Stage& stage, Version version) {
    Qp& qp = stage.open();
    const auto limit = static_cast<std::uint8_t>(stage.random.below(7));
    stage.connect(qp, {.rnr_retry_count = version == Version::faulty ? limit : std::uint8_t{7}});
    for (int i = 0; i <= limit; ++i) {
        if (i != 0) stage.wait(640'000);
        stage.send(qp, qp.sender.send(qp.psn));
        stage.answer(qp, qp.peer().rnr_nak(qp.psn));
    }
    return {Kind::receiver_not_ready,
            Part::application,
            {stage.address(2)},
            {fmt::format("rnr_retry to {},", limit)},
            true};
}

Expected one_read_too_many(Stage& stage, Version version) {
    Qp& qp = stage.open();
    const auto agreed = static_cast<std::uint8_t>(stage.random.between(2, 32));
    const std::uint32_t room = stage.random.between(1, agreed), posted = room + stage.random.between(1, 4);
    stage.connect(qp, {.responder_resources = agreed});
    const auto respond = [&](std::uint32_t n) {
        stage.send(qp, qp.peer().response(qp.psn + n).msn(++qp.msn));
    };
    for (std::uint32_t n = 0; n < (version == Version::faulty ? posted : room); ++n)
        stage.send(qp, qp.sender.read(qp.psn + n));
    stage.wait(stage.round_trip);
    for (std::uint32_t n = 0; n < room; ++n) respond(n);
    // The queue has emptied, so this READ is refused for another reason.
    if (version == Version::look_alike) stage.send(qp, qp.sender.read(qp.psn + room));
    stage.answer(qp, qp.peer().nak(qp.psn + room, 1).msn(qp.msn));
    return {Kind::remote_error,
            Part::configuration,
            {stage.address(room == agreed ? 1 : 2)},
            {fmt::format(" {} READs or atomics", room + 1),
             fmt::format("agreed on {}{}", room == agreed ? "only " : "", agreed)},
            true};
}

Expected caller_begins_anew(Stage& stage, Version version) {
    const std::int64_t attempts = stage.random.between(1, 4);
    for (std::int64_t i = 0; i < attempts; ++i) {
        Qp& earlier = stage.open();
        if (version == Version::faulty) {
            stage.send(earlier, earlier.sender.cm_req({}));
        } else {
            stage.connect(earlier);
        }
        stage.wait(2 * second);
    }
    Qp& qp = stage.open();
    stage.connect(qp);
    stage.work(qp, 10);
    // The capture ends before these are answered.
    for (int i = 0; i < 3; ++i) stage.send(qp, stage.open().sender.cm_req({}));
    return {
        Kind::connect_failure, Part::path, {stage.address(2)}, {fmt::format("came up {}.0", 2 * attempts)}};
}

Expected caller_gives_up(Stage& stage, Version version) {
    const Qp& qp = stage.open();
    const bool is_pending = stage.random.chance(0.3);
    for (std::int64_t left = stage.random.between(1, 5); left > 0; --left) {
        stage.send(qp, qp.sender.cm_req({}));
        if (is_pending) stage.answer(qp, qp.peer().cm_mra());
        stage.wait(4 * second);
    }
    stage.send(qp, version == Version::faulty ? qp.sender.cm_rej(4) : qp.peer().cm_rej(28));
    return {Kind::connect_failure,
            is_pending ? Part::application : Part::path,
            {stage.address(2)},
            {"got no answer", stage.address(1) + " gave up"},
            true};
}

Expected peer_disconnects_first(Stage& stage, Version version) {
    Qp& qp = stage.open();
    if (stage.random.chance(0.5)) stage.connect(qp);
    stage.timeout_exponent = 14;
    stage.work(qp, 10);
    if (version == Version::faulty) stage.send(qp, qp.peer().cm_dreq());
    stage.try_in_vain(qp, {qp.sender.write(qp.psn, 512)});
    if (version == Version::look_alike) stage.send(qp, qp.peer().cm_dreq());
    return {Kind::no_response, Part::application, {stage.address(2)}, {}, true};
}

}  // namespace

std::span<const Story> setup_stories() {
    static constexpr std::array all{
        Story{"settings_differ", "neither answers the other", settings_differ},
        Story{"first_psns_differ", "different first PSNs", first_psns_differ},
        Story{"every_icrc_wrong", "accepts none of them", every_icrc_is_wrong},
        Story{"rnr_retries_run_out", "CM set rnr_retry", rnr_retries_run_out},
        Story{"one_read_too_many", "With it, ", one_read_too_many},
        Story{"caller_begins_anew", "another communication ID", caller_begins_anew},
        Story{"caller_gives_up", "REJ 4", caller_gives_up},
        Story{"peer_disconnects_first", "had already disconnected", peer_disconnects_first},
    };
    return all;
}

}  // namespace rdmascope::model
