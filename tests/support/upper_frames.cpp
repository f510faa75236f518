#include "tests/support/upper_frames.hpp"

#include "tests/support/put.hpp"

namespace rdmascope::testing {
namespace {

void add_words(Bytes& bytes, std::initializer_list<std::uint32_t> words) {
    for (const std::uint32_t word : words) {
        bytes.resize(bytes.size() + 4);
        put(&bytes[bytes.size() - 4], word, 4);
    }
}

/// Real XIDs begin at a random number.
std::uint32_t xid_of(std::uint32_t id) { return 0x5eed'0000 + id; }

Bytes nfs_call(std::uint32_t version, std::uint32_t id, Verb verb) {
    const bool reads = verb == Verb::read;
    Bytes bytes;
    add_words(bytes, {xid_of(id), 1, 128, 0, 0});
    // A read offers one chunk for its data.
    if (reads) add_words(bytes, {1, 1, 0x1234, 4096, 0x7f00, 0});
    add_words(bytes, {0, 0, xid_of(id), 0, 2, 100003, version, version == 4 ? 1U : reads ? 6U : 7U});
    // AUTH_SYS with a host name of five letters, and no verifier.
    add_words(bytes, {1, 28, 0, 5, 0x686f7374, 0x31000000, 0, 0, 0, 0, 0});
    if (version == 4)
        add_words(bytes, {0, 2, 3, 53, 1, 2, 3, 4, id, 0, 0, 0, 22, 8, 0xf11e, 0xf11e, reads ? 25U : 38U});
    add_words(bytes, {8, 0xf11e, 0xf11e, 0, 0, 4096});
    return bytes;
}

Bytes smb_message(std::uint32_t id, Verb verb, std::uint32_t flags, std::uint32_t status) {
    Bytes bytes(24 + 64 + 16);
    put_little(&bytes.at(0), 255, 2);
    put_little(&bytes.at(12), 24, 4);
    put_little(&bytes.at(16), 64 + 16, 4);
    put_little(&bytes.at(24), 0x424d53fe, 4);
    put_little(&bytes.at(24 + 4), 64, 2);
    put_little(&bytes.at(24 + 8), status, 4);
    put_little(&bytes.at(24 + 12), verb == Verb::read ? 8 : verb == Verb::write ? 9 : 15, 2);
    put_little(&bytes.at(24 + 16), flags, 4);
    put_little(&bytes.at(24 + 24), id, 8);
    return bytes;
}

Bytes iser_message(std::uint32_t id, std::uint32_t first_word, std::uint32_t cdb) {
    Bytes bytes;
    add_words(bytes,
              {0x1000'0000, 0, 0, 0, 0, 0, 0, first_word, 0, 0, 0, id, 4096, id, id, cdb << 24, 0, 0, 0});
    return bytes;
}

}  // namespace

Bytes storage_command(Storage protocol, std::uint32_t id, Verb verb, std::uint32_t user_data) {
    Bytes bytes(64);
    switch (protocol) {
        case Storage::nvme:
            bytes[0] = verb == Verb::read ? 0x02 : verb == Verb::write ? 0x01 : 0x0c;
            bytes[1] = 0x40;
            put_little(&bytes.at(2), id, 2);
            bytes[4] = verb == Verb::waits_for_event ? 0 : 1;
            bytes[39] = user_data != 0 ? 0x01 : 0x4f;
            break;
        case Storage::nfs_3: bytes = nfs_call(3, id, verb); break;
        case Storage::nfs_4: bytes = nfs_call(4, id, verb); break;
        case Storage::smb: bytes = smb_message(id, verb, 0, 0); break;
        case Storage::iser: bytes = iser_message(id, 0x0181'0000, verb == Verb::read ? 0x28 : 0x8a); break;
    }
    bytes.resize(bytes.size() + user_data, 0xdd);
    return bytes;
}

Bytes storage_reply(Storage protocol, std::uint32_t id, Verb verb, bool fails) {
    Bytes bytes;
    switch (protocol) {
        case Storage::nvme:
            bytes.resize(16);
            put_little(&bytes.at(12), id, 2);
            // With "do not retry".
            put_little(&bytes.at(14), fails ? 0x8000 | 0x281 << 1 : 0, 2);
            break;
        case Storage::nfs_3:
        case Storage::nfs_4:
            add_words(bytes,
                      {xid_of(id), 1, 128, 0, 0, 0, 0, xid_of(id), 1, 0, 0, 0, 0, fails ? 5U : 0U, 0, 0});
            break;
        case Storage::smb: return smb_message(id, verb, 1, fails ? 0xc000'0185 : 0);
        case Storage::iser: return iser_message(id, 0x2180'0000 | (fails ? 2 : 0), 0);
    }
    return bytes;
}

Bytes smb_interim_reply(std::uint32_t id) { return smb_message(id, Verb::read, 3, 0x103); }

Draft clear_to_send(const Sender& receiver, std::uint32_t psn, const Clearance& clearance) {
    const unsigned version = clearance.minor_version;
    const std::size_t count_at = version == 18 ? 16 : version == 20 ? 20 : version == 27 ? 32 : 48;
    Bytes entry(version == 18 ? 32 : 64);
    put_little(&entry.at(0), clearance.address, 8);
    put_little(&entry.at(8), clearance.size, 4);
    put_little(&entry.at(version <= 20 ? 12 : 16), 0x1234, 4);
    put_little(&entry.at(count_at), 1, 4);
    put_little(&entry.at(count_at + 4), clearance.rank, 4);
    put_little(&entry.at(version == 20 ? 32 : count_at + 8), clearance.index, 8);
    return receiver.write(psn, entry.size())
        .carrying(entry)
        .address(0x7e00'0000'0000 + clearance.index % 256 * 8 * entry.size());
}

}  // namespace rdmascope::testing
