// One storage client and its server, beside an application that sends small messages.
#include <algorithm>
#include <stdexcept>

#include "tests/support/mkcapture/mkcapture.hpp"
#include "tests/support/pcap_file.hpp"
#include "tests/support/upper_frames.hpp"

namespace rdmascope::testing {

void generate_storage(const std::string& name, const Traffic& traffic, const std::string& path) {
    const std::array<std::string_view, 5> names{"nvme", "nfs3", "nfs4", "smb", "iser"};
    const auto* found = std::ranges::find(names, name);
    if (found == names.end()) throw std::invalid_argument("no protocol has this name");
    const auto protocol = static_cast<Storage>(found - names.begin());

    PcapFile file(path, 1);
    std::int64_t now = 1'700'000'000'000'000'001;
    Bytes frame;
    const auto write = [&](std::int64_t wait, const Draft& draft) {
        const std::uint32_t length = encode(draft, frame, traffic.snap == 0 ? ~0U : traffic.snap);
        file.write(now += wait, frame, length);
    };
    const Sender client, server = client.peer(), other{.host = 3, .peer_host = 4};
    for (std::uint32_t i = 0; i < traffic.packets / 4; ++i) {
        const Verb verb = i % 2 == 0 ? Verb::read : Verb::write;
        write(5000, client.send(i, 0).carrying(
                        storage_command(protocol, i % 0x10000, verb, verb == Verb::write ? 512 : 0)));
        write(3000, server.ack(i).msn(i + 1));
        write(i == 20 ? 800'000'000 : 80'000,
              server.send(5000 + i, 0)
                  .carrying(storage_reply(protocol, i % 0x10000, verb, i == 31 || i == 33)));
        write(500, client.ack(5000 + i).msn(i + 1));
    }
    std::uint32_t psn = 0;
    for (const std::uint32_t length : {16, 32, 64, 100}) {
        for (const Draft& draft : {other.send(psn, 0), other.write(psn + 1, length)})
            write(1000, draft.carrying(Bytes(length, 0xdd)));
        psn += 2;
        write(3000, other.peer().ack(psn - 1).msn(psn));
    }
    file.close();
}

}  // namespace rdmascope::testing
