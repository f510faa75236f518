// Stories about what sets the failing traffic apart from the healthy.
#include <fmt/format.h>

#include "tests/model/stories/story.hpp"

namespace rdmascope::model {
namespace {

using namespace testing;
using Kind = analysis::FindingKind;
using Part = analysis::Blame::Part;

/// Gives a connection the odd or the usual value of one attribute. Returns the words for the odd one.
std::string set_apart(Qp& qp, std::uint64_t attribute, bool is_odd, std::uint32_t& length) {
    switch (attribute) {
        case 0: qp.dscp = is_odd ? 10 : 46; return "use DSCP 10";
        case 1: std::tie(qp.vlan, qp.priority) = std::pair(5, is_odd ? 1 : 3); return "use priority 1";
        case 2: qp.vlan = is_odd ? std::optional(70) : std::nullopt; return "use VLAN 70";
        case 3: qp.sender.port = is_odd ? 60'000 : qp.sender.port; return "use UDP source port 60000";
        case 4: qp.p_key = is_odd ? 0x8002 : 0xffff; return "use P_Key 0x8002";
        case 5: length = is_odd ? 1000 : 200; return "use packets of";
        default: length = is_odd ? 3000 : 1024; return "use messages of more than one packet";
    }
}

Expected one_class_fails(Stage& stage, Version version) {
    const std::uint64_t attribute = stage.random.below(7);
    const std::int64_t odd_ones = stage.random.between(2, 3), count = odd_ones + stage.random.between(3, 6);
    const bool all_lose = version == Version::look_alike && stage.random.chance(0.5);
    const bool die = version == Version::faulty && stage.random.chance(0.4);
    std::string phrase;
    for (std::int64_t n = 0; n < count; ++n) {
        Qp& qp = stage.open();
        std::uint32_t length = 512;
        phrase = set_apart(qp, attribute, n < odd_ones, length);
        if (die && n < odd_ones) {
            // A size is only known to fail on a connection that had worked.
            if (attribute >= 5) stage.work(qp, 12, length);
            const Nanoseconds start = stage.now;
            stage.try_in_vain(qp, qp.sender.write_message(qp.psn, length));
            stage.now = start + (n + 1 == odd_ones ? stage.timeout() * 8 : stage.round_trip);
            continue;
        }
        for (int round = 0; round < 5; ++round) {
            stage.work(qp, 12, length);
            if (all_lose || (version == Version::faulty && n < odd_ones)) stage.lose_one(qp, length);
        }
    }
    return {.kind = die ? Kind::no_response : Kind::network_loss,
            .phrases = {phrase},
            .has_other_fault = all_lose};
}

Expected one_qp_dies(Stage& stage, Version version) {
    Qp& dying = stage.open();
    std::vector<Qp*> others(stage.random.between(1, 6));
    for (Qp*& other : others) stage.work(*(other = &stage.open()), 10);
    stage.work(dying, 10);
    stage.try_in_vain(dying, {dying.sender.write(dying.psn, 512)}, [&] {
        if (version == Version::look_alike) return;
        for (Qp* other : others) stage.work(*other, 1);
    });
    if (version == Version::look_alike) return other_fault();
    return {Kind::no_response,
            Part::path,
            {stage.address(2)},
            {fmt::format("still answered {} other", others.size())}};
}

/// As when the two QPs have different path MTUs.
Expected first_long_message_fails(Stage& stage, Version version) {
    Qp& qp = stage.open();
    stage.work(qp, 5, 1024);
    if (version == Version::look_alike) stage.work(qp, 2, 3000);
    const std::vector<Draft> message = qp.sender.write_message(qp.psn, 3000);
    const bool is_refused = stage.random.chance(0.5);
    if (is_refused) {
        stage.send(qp, message);
        stage.answer(qp, qp.peer().nak(qp.psn + stage.random.below(2), 1).msn(qp.msn));
    } else {
        stage.try_in_vain(qp, message);
    }
    return {.kind = is_refused ? Kind::remote_error : Kind::no_response,
            .phrases = {"each of the 5 messages"},
            .has_other_fault = true};
}

Expected a_few_bytes_too_many(Stage& stage, Version version) {
    Qp& qp = stage.open();
    qp.sender.mtu = 4096;
    const auto limit = static_cast<std::uint32_t>(4 * stage.random.between(330, 1000));
    stage.work(qp, stage.random.between(4, 40), limit);
    const std::uint32_t length = limit + (version == Version::faulty ? stage.random.between(1, 60) : 0);
    stage.try_in_vain(qp, {qp.sender.write(qp.psn, length)});
    return {Kind::mtu_black_hole, Part::configuration, {stage.address(2)}, {}, true};
}

Expected hop_limit_of_one(Stage& stage, Version version) {
    Qp& qp = stage.open();
    qp.hop_limit = 1;
    // On one link it is enough.
    if (version == Version::look_alike) stage.work(qp, 10);
    stage.try_in_vain(qp, {qp.sender.write(qp.psn)});
    return {Kind::no_response, Part::configuration, {stage.address(1)}, {}, true};
}

Expected one_port_for_all(Stage& stage, Version version) {
    std::vector<Qp*> qps(stage.random.between(4, 20));
    const bool take_turns = version == Version::look_alike && stage.random.chance(0.5);
    for (Qp*& qp : qps) {
        qp = &stage.open();
        if (version == Version::faulty || take_turns) qp->sender.port = 65'000;
    }
    for (int round = 0; round < (take_turns ? 1 : 12); ++round) {
        for (Qp* qp : qps) stage.work(*qp, take_turns ? 12 : 1);
    }
    return {Kind::shared_path,
            Part::configuration,
            {stage.address(1)},
            {fmt::format("All {} connections", qps.size()), "65000"}};
}

/// The tenants have the same addresses, QP numbers and port, and sometimes the same PSNs.
Expected tenants_share_numbers(Stage& stage, Version version) {
    Qp& one = stage.open();
    Qp& other = stage.open();
    other.sender = one.sender;
    const bool by_vni = stage.random.chance(0.3), has_untagged_answers = !by_vni && stage.random.chance(0.3);
    other.psn = one.psn + (has_untagged_answers ? 2000 : stage.random.one_of({0, 7, 2000}));
    for (Qp* qp : {&one, &other}) {
        const std::uint16_t number = qp == &one ? 10 : 20;
        by_vni ? void(qp->vni = number) : void(qp->vlan = number);
        qp->has_untagged_answers = has_untagged_answers;
    }
    if (stage.random.chance(0.4)) {
        stage.connect(one);
        // Without the tag, its REP would be the other's.
        if (!has_untagged_answers) stage.connect(other);
    }
    for (int round = 0; round < 40; ++round) {
        stage.work(one, 1);
        stage.work(other, 1);
        if (round == 20 && version == Version::faulty) stage.lose_one(other);
    }
    return {
        .kind = Kind::network_loss, .phrases = {"were lost once", "repeated 2 packets"}, .connections = 2};
}

/// A router between two VLANs, or a mirror that keeps the tag of one direction only.
Expected one_connection_has_two_tags(Stage& stage, Version version) {
    Qp& qp = stage.open();
    qp.vlan = 10;
    const bool is_routed = stage.random.chance(0.5);
    qp.has_untagged_answers = !is_routed;
    if (!is_routed && stage.random.chance(0.5)) stage.connect(qp);
    Qp back = qp;
    if (is_routed) back.vlan = 20;
    for (int round = 0; round < 30; ++round, ++qp.psn) {
        stage.send(qp, qp.sender.write(qp.psn));
        if (round == 20 && version == Version::faulty) {
            stage.send(qp, qp.sender.write(qp.psn + 1));
            stage.answer(back, qp.peer().nak(qp.psn).msn(qp.msn++));
            stage.send(qp, {qp.sender.write(qp.psn), qp.sender.write(qp.psn + 1)});
            ++qp.psn;
        }
        stage.answer(back, qp.peer().ack(qp.psn).msn(++qp.msn));
    }
    return {.kind = Kind::network_loss, .phrases = {"were lost once"}, .connections = 1};
}

Expected a_host_pauses(Stage& stage, Version version) {
    Qp& qp = stage.open();
    // Behind a router, the MAC address on the host's packets is the router's.
    if (version == Version::look_alike) qp.hop_limit = 62;
    stage.work(qp, 20);
    stage.add(pfc_frame(2, 3, 100));
    stage.add(pfc_frame(2, 3, 0));
    stage.work(qp, 200);
    return {Kind::pause,
            Part::path,
            {stage.address(2)},
            {stage.address(2) + " (MAC 02:00:00:00:00:02) paused priority 3"}};
}

}  // namespace

std::span<const Story> header_stories() {
    static constexpr std::array all{
        Story{"one_class_fails", "failing connection", one_class_fails, true},
        Story{"one_qp_dies", "still answered", one_qp_dies, true},
        Story{"first_long_message", "has more than one packet", first_long_message_fails, true},
        Story{"few_bytes_too_many", "this first larger one", a_few_bytes_too_many},
        Story{"hop_limit_of_one", "have TTL 1", hop_limit_of_one},
        Story{"one_port_for_all", "same UDP source port", one_port_for_all, true},
        Story{"tenants", "were lost", tenants_share_numbers, true},
        Story{"two_tags", "were lost", one_connection_has_two_tags, true},
        Story{"host_pauses", "(MAC ", a_host_pauses, true},
    };
    return all;
}

}  // namespace rdmascope::model
