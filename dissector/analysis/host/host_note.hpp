// What the capturing host says of itself, as it stands in a file: JSON, in options of Name Resolution Blocks.
// Later releases may add keys. They must not change what one means.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dissector/analysis/time.hpp"
#include "dissector/wire/address.hpp"

namespace rdmascope::analysis {

/// The top bit marks an option code as being for local use, so each value also begins with a magic word.
inline constexpr std::uint16_t host_note_option_code = 0x8053;

/// Who has a QP: a process or a kernel module. What is unknown is empty. The text may hold any bytes.
struct Owner {
    static constexpr std::size_t longest_text = 256;

    std::optional<std::uint32_t> pid;
    /// The process's name, as `rdma resource` shows it.
    std::string command;
    /// Up to the first option.
    std::string command_line;
    std::string container;
    /// "namespace/name", or else the pod's UID.
    std::string pod;
    std::string module;

    bool operator==(const Owner&) const = default;
};

/// Calls visit(key, text) for each text of an owner. The keys are those of every JSON that we write.
void for_each_text(auto& owner, const auto& visit) {
    visit("command", owner.command);
    visit("command_line", owner.command_line);
    visit("container", owner.container);
    visit("pod", owner.pod);
    visit("module", owner.module);
}

/// One JSON object, in ASCII, with null for what is unknown.
std::string owner_json(const Owner& owner);

/// An entry of a port's GID table, or its LID.
struct PortAddress {
    wire::Address address;
    /// Empty for the LID.
    std::optional<std::uint32_t> gid_index;
    /// "RoCE v2", as sysfs has it.
    std::string type;
    std::string netdev;

    bool operator==(const PortAddress&) const = default;
};

/// QPs that one owner had for one time.
struct Holding {
    Owner owner;
    /// It got them after `from`, and had given them up by `to`. That is latest_time while it has them.
    Interval time;
    std::vector<std::uint32_t> qpns;

    bool operator==(const Holding&) const = default;
};

/// News of one port. With none, it says that what earlier notes said still holds.
struct HostNote {
    /// The same in all notes of one run of rdmadump.
    std::uint32_t run = 0;
    std::string port;
    Nanoseconds time = 0;
    std::vector<PortAddress> addresses;
    std::vector<Holding> holdings;
    std::optional<bool> is_link_up;
    /// How far error counters have risen since they were last read.
    std::map<std::string, std::uint64_t> rises;

    bool operator==(const HostNote&) const = default;
};

/// One option's value, or several if the note is too long for one.
std::vector<std::vector<std::uint8_t>> pack_note(const HostNote& note);
/// Nothing if the option is another program's, or is damaged. Safe on any bytes.
std::optional<HostNote> unpack_note(std::span<const std::uint8_t> option);

}  // namespace rdmascope::analysis
