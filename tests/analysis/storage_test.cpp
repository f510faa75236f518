// Storage commands: how they are paired and counted, and who is blamed for a slow one.
#include "tests/analysis/scene.hpp"
#include "tests/support/upper_frames.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::Delay;
using rdmascope::analysis::StorageRow;

namespace {

/// A mount that is older than the capture: ten quick reads, with no CM.
class Mount : public Scene {
public:
    explicit Mount(Storage protocol, rdmascope::analysis::Options options = {})
        : Scene(fast_round_trip, std::move(options)), protocol_(protocol) {
        for (std::uint32_t id = 0; id < 10; ++id) call(id).answer(id);
    }

    Draft command(std::uint32_t id, Verb verb = Verb::read) {
        return a.send(client_psn_++, 0).carrying(storage_command(protocol_, id, verb));
    }
    Draft message_of_server(const Bytes& bytes) { return b.send(server_psn_++, 0).carrying(bytes); }
    Draft reply(std::uint32_t id, bool fails = false) {
        return message_of_server(storage_reply(protocol_, id, Verb::read, fails));
    }
    Draft ack_of_server() const { return b.ack(client_psn_ - 1).msn(client_psn_); }
    Draft ack_of_client() const { return a.ack(server_psn_ - 1).msn(server_psn_); }

    Mount& call(std::uint32_t id, Verb verb = Verb::read) {
        play({command(id, verb), ack_of_server()});
        return *this;
    }
    Mount& answer(std::uint32_t id, bool fails = false) {
        play({reply(id, fails), ack_of_client()});
        return *this;
    }
    Mount& pass(Nanoseconds time) {
        advance(time);
        return *this;
    }

    StorageRow row(std::string_view operation = "read") const {
        const std::vector<StorageRow> rows = engine.report().storage;
        const auto found = std::ranges::find(rows, operation, &StorageRow::operation);
        REQUIRE(found != rows.end());
        return *found;
    }
    event::Command only_slow() const {
        const Report report = engine.report();
        REQUIRE(report.slow_commands.size() == 1);
        return report.slow_commands.front().command;
    }

private:
    Storage protocol_;
    std::uint32_t client_psn_ = 100;
    std::uint32_t server_psn_ = 7000;
};

Storage any_protocol() {
    return GENERATE(Storage::nvme, Storage::nfs_3, Storage::nfs_4, Storage::smb, Storage::iser);
}

}  // namespace

TEST_CASE("commands are paired by their IDs, in any order and with no handshake") {
    Mount mount(any_protocol());
    mount.call(20, Verb::write).pass(50 * microsecond).call(21).answer(21).pass(millisecond).answer(20);
    CHECK(mount.row().commands == 11);
    CHECK(mount.row().latency.value().max < 10 * microsecond);
    CHECK(mount.row("write").commands == 1);
    CHECK(mount.row("write").latency.value().min > 1050 * microsecond);
    CHECK(outcome(mount.engine.report()) == "healthy");
}

TEST_CASE("a failed command is counted with its status, and blames the server") {
    Mount mount(any_protocol());
    mount.call(20).answer(20, true).call(21).answer(21, true);
    CHECK(mount.row().errors == 2);
    CHECK(mount.row().statuses.begin()->second == 2);
    CHECK(mount.verdict() == "command_error/error/proven");
    CHECK(mount.says("192.0.2.2 failed 2 commands"));
}

TEST_CASE("an ordinary answer of NFS is no failure") {
    using namespace rdmascope::wire;
    constexpr std::uint16_t lookup = 3, read = 6;
    constexpr std::uint32_t no_such_file = 2, io_error = 5, try_again = 10008;
    CHECK_FALSE(is_failure(StorageProtocol::nfs, lookup, no_such_file));
    CHECK_FALSE(is_failure(StorageProtocol::nfs, read, try_again));
    CHECK(is_failure(StorageProtocol::nfs, lookup, io_error));
}

TEST_CASE("a command that the server sits on is the server's, by the user's threshold") {
    const Nanoseconds threshold = GENERATE(100 * microsecond, 100 * millisecond);
    Mount mount(any_protocol(), {.slow_command = threshold});
    mount.call(20).pass(threshold / 2).answer(20);
    CHECK(mount.verdict().empty());
    mount.call(21).pass(2 * threshold).answer(21);
    CHECK(mount.only_slow().cause == Delay::server);
    CHECK(mount.verdict() == "slow_server/info/likely");
    mount.call(22).pass(8 * threshold).answer(22);
    CHECK(mount.verdict() == "slow_server/warning/likely");
}

TEST_CASE("a command that is sent again counts once, and is the network's") {
    Mount mount(any_protocol());
    const Draft lost = mount.command(20);
    mount.play({lost}).advance(600 * millisecond).play({lost, mount.ack_of_server()});
    mount.answer(20);
    CHECK(mount.row().commands == 11);
    CHECK(mount.only_slow().cause == Delay::network);
    CHECK(mount.only_slow().fault == FindingKind::timeout);
    CHECK(mount.only_slow().time.length() > 600 * millisecond);
    CHECK(mount.verdict() == "timeout/warning/proven");
}

TEST_CASE("a late ACK puts a command down to the network, with no fault") {
    Mount mount(Storage::nvme);
    mount.play({mount.command(20)}).advance(600 * millisecond).play({mount.ack_of_server()});
    mount.answer(20);
    CHECK(mount.only_slow().cause == Delay::network);
    CHECK_FALSE(mount.only_slow().fault.has_value());
}

TEST_CASE("a client that has no receive buffer holds its commands up itself") {
    Mount mount(Storage::nvme);
    mount.call(20).call(21);
    const Draft first = mount.reply(20);
    mount.play({first, a.rnr_nak(first.psn, 0).msn(first.psn)})
        .advance(656 * millisecond)
        .play({first, mount.ack_of_client()});
    mount.answer(21);
    CHECK(mount.only_slow().cause == Delay::client);
}

TEST_CASE("a silence as long as the QP timeout is a lost reply only where packets are lost") {
    Mount mount(Storage::nvme);
    const Draft lost = mount.command(20);
    mount.play({lost}).advance(537 * millisecond).play({lost, mount.ack_of_server()});
    mount.answer(20).call(21).pass(540 * millisecond).answer(21);
    CHECK(mount.verdict() == "timeout/warning/proven");
    mount.call(22).pass(4 * second).answer(22);
    CHECK(mount.verdict().find("slow_server/warning") != std::string::npos);
}

TEST_CASE("a command with no reply counts, and is slow once it is overdue") {
    Mount mount(any_protocol());
    mount.call(20).pass(millisecond);
    CHECK(mount.row().commands == 11);
    CHECK(mount.row().unanswered == 0);
    CHECK(mount.verdict().empty());
    mount.pass(20 * second);
    CHECK(mount.row().unanswered == 1);
    CHECK(mount.only_slow().reply == event::Command::Reply::never);
    CHECK(mount.verdict() == "slow_server/warning/likely");
}

TEST_CASE("a command that stays open by design is never slow") {
    Mount mount(GENERATE(Storage::nvme, Storage::smb));
    mount.call(20, Verb::waits_for_event)
        .pass(20 * second)
        .answer(20)
        .call(21, Verb::waits_for_event)
        .pass(20 * second);
    CHECK(mount.engine.report().slow_commands.empty());
    CHECK(mount.verdict().empty());
}

TEST_CASE("a reply that the capture missed leaves no command overdue") {
    Mount mount(any_protocol());
    mount.call(20).call(21);
    mount.reply(20);
    mount.answer(21).pass(20 * second);
    CHECK(mount.row().commands == 12);
    CHECK(mount.row().unanswered == 0);
    CHECK(mount.engine.report().slow_commands.empty());
}

TEST_CASE("SMB's interim response does not end a command") {
    Mount mount(Storage::smb);
    mount.call(20).play({mount.message_of_server(smb_interim_reply(20)), mount.ack_of_client()});
    mount.pass(second).answer(20);
    CHECK(mount.only_slow().time.length() > second);
    CHECK(mount.row().errors == 0);
}

TEST_CASE("messages that only resemble commands are none") {
    Scene scene;
    for (std::uint32_t i = 0; i < 100; ++i) {
        scene.play({a.send(i, 0).carrying(storage_command(Storage::nvme, i, Verb::read)), b.ack(i).msn(i + 1),
                    b.send(i, 0).carrying(Bytes(16, 0xff)), a.ack(i).msn(i + 1)});
    }
    scene.advance(second);
    CHECK(scene.engine.report().storage.empty());
    CHECK(scene.verdict().empty());
}

TEST_CASE("commands without replies take bounded memory, and are all counted") {
    Mount mount(Storage::nfs_3);
    for (std::uint32_t id = 10; id < 10'000; ++id) mount.call(id);
    CHECK(mount.row().commands == 10'000);
    CHECK(mount.told<event::Command>().size() > 10'000 - 4096);
}

TEST_CASE("NCCL's clear-to-send names the sender's rank, and says who waited") {
    const unsigned version = GENERATE(18U, 20U, 27U, 30U);
    Scene scene;
    scene.settle(100).settle(500, b);
    for (std::uint32_t i = 0; i < 3; ++i) {
        const std::uint64_t address = 0x7f00'0000'0000 + (std::uint64_t{i} << 20);
        scene.advance(millisecond)
            .play(
                {clear_to_send(b, 500 + i, {address, 4096, 7, i + 1, version}), a.ack(500 + i).msn(11 + i)});
        scene.advance(5 * millisecond)
            .play({a.write(100 + i, 1000).address(address), b.ack(100 + i).msn(11 + i)});
    }
    const Report report = scene.engine.report();
    CHECK(report.host_rows.at(0).ranks == std::vector<std::uint32_t>{7});
    CHECK(report.host_rows.at(1).ranks.empty());
    const auto& waits = report.connections.at(0).b.upper;
    REQUIRE(waits.has_value());
    CHECK(waits->receiver_took / millisecond == 3);
}
