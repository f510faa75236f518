// Traffic that no endpoint would send, each kind aimed at one table or search that an analyser may have.
#include <algorithm>
#include <stdexcept>

#include "tests/support/mkcapture/mkcapture.hpp"
#include "tests/support/random.hpp"

namespace rdmascope::testing {
namespace {

/// A kind sends a few packets in each of as many rounds as it takes.
struct Round {
    Link& link;
    Random& random;
    std::uint32_t n;
    /// The packets asked for.
    std::uint64_t total;
};

constexpr Sender a;

/// Connection n between the same two hosts, all on one UDP port.
Sender between_two_hosts(std::uint32_t n) { return {.qpn = 2 + n, .peer_qpn = 2 + n}; }

void new_qps(Round r) { r.link.send(between_two_hosts(r.n).write(r.random.next())); }

void new_hosts(Round r) {
    const Sender sender{.host = 2 * r.n, .peer_host = 2 * r.n + 1};
    r.link.send(sender.write(0));
    r.link.send(sender.peer().ack(0));
}

void random_psns(Round r) {
    r.link.send(a.write(r.random.next()));
    r.link.send(a.peer().ack(r.random.next()));
}

void shuffled_window(Round r) {
    r.link.send(a.write(r.n + r.random.below(60'000)));
    if (r.random.chance(0.1)) r.link.send(a.peer().nak(r.n + r.random.below(60'000)));
}

/// Every QP starts at PSN 0, so each ACK fits every flow.
void open_pairings(Round r) {
    const std::uint32_t flows = r.total / 8 + 1;
    const Sender sender = between_two_hosts(r.n % flows);
    const std::uint32_t pass = r.n / flows;
    r.link.send(pass % 2 == 0 ? sender.write(pass / 2) : sender.peer().ack(pass / 2));
}

void stray_acks(Round r) {
    const Sender sender = between_two_hosts(r.n);
    r.link.send(sender.write(0).port(r.random.next()));
    r.link.send(sender.peer().ack(0x800000).port(r.random.next()));
}

void never_acknowledged(Round r) { r.link.send(a.write(r.n)); }

void endless_gaps(Round r) {
    r.link.send(a.write(2 * r.n));
    if (r.n == 0) r.link.send(a.peer().ack(0));
}

void descending(Round r) { r.link.send(a.write(-r.n)); }

/// NAKs and retransmissions that reach back over all that was ever sent.
void nak_storm(Round r) {
    r.link.send(a.write(r.n));
    r.link.send(a.peer().nak(0));
    r.link.send(a.write(0));
}

void huge_reads(Round r) {
    r.link.send(a.read(r.n << 21, 1U << 31));
    r.link.send(a.peer().packet(op::response_middle, (r.n << 21) + r.random.below(1 << 21), 1024));
}

void connect_flood(Round r) {
    const Sender sender = between_two_hosts(r.n);
    r.link.send(sender.cm_req({}));
    if (r.n % 3 == 0) r.link.send(sender.peer().cm_rej(r.random.below(40)));
}

void reconnects(Round r) {
    const auto psn = static_cast<std::uint32_t>(r.random.next());
    for (const Draft& draft :
         {a.cm_req({}), a.peer().cm_rep(psn), a.write(psn), a.peer().nak(psn, 2), a.cm_dreq()}) {
        r.link.send(draft);
    }
}

void pause_flood(Round r) {
    const Bytes frame = pfc_frame(r.n, r.n % 8, r.random.next());
    r.link.send(frame, frame.size());
}

/// Each of many connections gets a finding, and there are many causes to weigh it against.
void all_troubled(Round r) {
    const Sender sender{
        .host = r.n % 500, .qpn = 2 + r.n, .peer_host = 1000 + r.n % 499, .peer_qpn = 2 + r.n};
    const auto psn = static_cast<std::uint32_t>(r.random.next());
    for (const Draft& draft :
         {sender.write(psn), sender.write(psn + 2), sender.peer().nak(psn + 1), sender.peer().cnp()}) {
        r.link.send(draft);
    }
    r.link.shift_clock(5'000'000);
    r.link.send(sender.write(psn + 1));
    pause_flood(r);
}

void random_headers(Round r) {
    const Sender sender = between_two_hosts(r.random.below(4));
    Draft draft = (r.random.chance(0.5) ? sender : sender.peer()).packet(0, r.n / 8 + r.random.below(64));
    draft.opcode = r.random.chance(0.9) ? r.random.below(0x20) : r.random.next();
    draft.payload_length = r.random.one_of({0U, 1U, 256U, 1024U, 4096U});
    draft.dma_length = r.random.next() >> r.random.between(32, 63);
    draft.syndrome = r.random.next();
    draft.message_number = r.random.below(64);
    draft.identification = r.random.next();
    r.link.shift_clock(r.random.between(-2'000'000'000, 2'000'000'000));
    r.link.send(draft);
}

struct Kind {
    const char* name;
    void (*send)(Round);
};

constexpr Kind kinds[] = {
    {"new-qps", new_qps},
    {"new-hosts", new_hosts},
    {"random-psns", random_psns},
    {"shuffled-window", shuffled_window},
    {"open-pairings", open_pairings},
    {"stray-acks", stray_acks},
    {"never-acknowledged", never_acknowledged},
    {"endless-gaps", endless_gaps},
    {"descending", descending},
    {"nak-storm", nak_storm},
    {"huge-reads", huge_reads},
    {"connect-flood", connect_flood},
    {"reconnects", reconnects},
    {"pause-flood", pause_flood},
    {"all-troubled", all_troubled},
    {"random-headers", random_headers},
};

}  // namespace

std::vector<std::string> hostile_kinds() {
    std::vector<std::string> names;
    for (const Kind& kind : kinds) names.emplace_back(kind.name);
    return names;
}

void generate_hostile(const std::string& kind, const Traffic& traffic, const std::string& path) {
    const auto* found = std::ranges::find(kinds, kind, &Kind::name);
    if (found == std::end(kinds)) throw std::invalid_argument("no such kind: " + kind);
    // Management packets are kept whole, as rdmadump keeps them.
    Link link(path, found->send == connect_flood || found->send == reconnects ? 0 : traffic.snap);
    Random random(traffic.seed);
    for (std::uint32_t n = 0; link.packets() < traffic.packets; ++n)
        found->send({link, random, n, traffic.packets});
    link.close();
}

}  // namespace rdmascope::testing
