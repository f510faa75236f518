#include "tests/model/stories/stage.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rdmascope::model {

using namespace testing;

Qp Qp::reversed() const {
    Qp other = *this;
    other.sender = peer();
    std::swap(other.psn, other.peer_psn);
    std::swap(other.msn, other.peer_msn);
    return other;
}

Stage::Stage(std::uint64_t seed)
    : random(seed),
      fabric(random.one_of({Fabric::ipv4, Fabric::ipv4, Fabric::ipv6})),
      round_trip(random.one_of({3'000, 10'000, 200'000}) + random.between(1, 999)),
      timeout_exponent(static_cast<int>(random.between(14, 20))) {}

Qp& Stage::open() {
    const auto n = static_cast<std::uint32_t>(qps_.size());
    const auto any_psn = [&] { return static_cast<std::uint32_t>(random.below(1 << 24)); };
    const Sender sender{.qpn = 0x110 + n,
                        .peer_qpn = 0x2a0 + n,
                        .fabric = fabric,
                        .port = static_cast<std::uint16_t>(50'000 + 37 * n)};
    return qps_.emplace_back(Qp{.sender = sender, .psn = any_psn(), .peer_psn = any_psn()});
}

void Stage::connect(Qp& qp, const ConnectParameters& parameters) {
    ConnectParameters request = parameters;
    request.starting_psn = qp.peer_psn;
    request.mtu = qp.sender.mtu;
    send(qp, qp.sender.cm_req(request));
    answer(qp, qp.peer().cm_rep(qp.psn, parameters.rnr_retry_count, parameters.responder_resources));
    send(qp, qp.sender.cm_rtu());
}

Bytes Stage::frame_of(const Qp& qp, const Draft& draft) const {
    Draft marked = draft;
    marked.traffic_class = qp.dscp << 2 | (draft.traffic_class & 3);
    marked.hop_limit = qp.hop_limit;
    marked.p_key = qp.p_key;
    Bytes bytes = encode(marked);
    if (qp.has_untagged_answers && draft.source != qp.sender.host) return bytes;
    if (qp.vlan) bytes = with_vlan(bytes, *qp.vlan, qp.priority);
    return qp.vni != 0 ? in_vxlan(bytes, qp.vni) : bytes;
}

void Stage::send(const Qp& qp, const Draft& draft) {
    add(frame_of(qp, draft));
    if (draft.destination_qp > 1 && !draft.wrong_icrc) frames_.back().payload = draft.payload_length;
}

void Stage::send(const Qp& qp, const std::vector<Draft>& drafts) {
    for (const Draft& draft : drafts) send(qp, draft);
}

void Stage::answer(const Qp& qp, const Draft& draft) {
    wait(round_trip);
    send(qp, draft);
    wait(round_trip / 4);
}

void Stage::add(Bytes frame) { frames_.push_back({now += round_trip / 20, std::move(frame)}); }

void Stage::idle(Nanoseconds time) {
    wait(time);
    add(in_udp(123, Bytes(48)));
}

void Stage::work(Qp& qp, std::int64_t messages, std::uint32_t length) {
    for (; messages > 0; --messages) {
        send(qp, qp.sender.write_message(qp.psn, length));
        qp.psn += qp.sender.packets_for(length);
        answer(qp, qp.peer().ack(qp.psn - 1).msn(++qp.msn));
    }
}

Draft Stage::lose_one(Qp& qp, std::uint32_t length) {
    const std::uint32_t packets = qp.sender.packets_for(length);
    std::vector<Draft> both = qp.sender.write_message(qp.psn, length);
    std::ranges::copy(qp.sender.write_message(qp.psn + packets, length), std::back_inserter(both));
    send(qp, both);
    answer(qp, qp.peer().nak(qp.psn).msn(qp.msn));
    send(qp, both);
    qp.psn += 2 * packets;
    answer(qp, qp.peer().ack(qp.psn - 1).msn(qp.msn += 2));
    return both.front();
}

void Stage::try_in_vain(const Qp& qp, const std::vector<Draft>& drafts, const std::function<void()>& after) {
    constexpr int tries = 8;
    const Nanoseconds start = now;
    for (int i = 0; i < tries; ++i) {
        now = start + i * timeout();
        send(qp, drafts);
        if (after) after();
    }
}

std::string Stage::address(std::uint32_t host) const {
    return fabric == Fabric::ipv4 ? fmt::format("192.0.2.{}", host) : fmt::format("2001:db8::{:x}", host);
}

std::vector<StagedFrame> Stage::frames() && {
    std::ranges::stable_sort(frames_, {}, &StagedFrame::time);
    return std::move(frames_);
}

}  // namespace rdmascope::model
