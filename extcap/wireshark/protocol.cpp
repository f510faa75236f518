#include "extcap/wireshark/protocol.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <future>

#include "capture/verbs/devices.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/select/packet_cutter.hpp"
#include "extcap/session/console.hpp"
#include "extcap/session/session.hpp"
#include "extcap/wireshark/toolbar.hpp"

namespace rdmascope::extcap {
namespace {

using capture::verbs::Method;
using capture::verbs::Port;

/// Braces would end a field, and the protocol has no escape for them.
std::string field(std::string text) {
    std::ranges::replace_if(
        text, [](char c) { return c == '{' || c == '}' || c == '\n'; }, ' ');
    return text;
}

bool is_replay(const Options& options) {
    return !options.interfaces.empty() && options.interfaces[0] == replay_interface;
}

wire::LinkType link_type(const Options& options) {
    if (options.interfaces.empty() || is_replay(options)) return wire::LinkType::ethernet;
    const std::optional<Port> port = find_port(capture::verbs::list_ports(), options.interfaces[0]);
    return port && port->infiniband ? wire::LinkType::erf : wire::LinkType::ethernet;
}

class Dialog {
public:
    void group(const char* name) { group_ = name; }

    /// `details` begins with the type.
    void add(const char* call, const char* label, std::string_view details, const char* tooltip) {
        fmt::print("arg {{number={}}}{{call={}}}{{display={}}}{}{{tooltip={}}}{{group={}}}\n", ++number_,
                   call, label, details, tooltip, group_);
    }

    /// For the last option added.
    void choice(std::string_view value, std::string_view label) const {
        fmt::print("value {{arg={}}}{{value={}}}{{display={}}}{{enabled=true}}\n", number_, value, label);
    }

private:
    int number_ = -1;
    const char* group_ = "";
};

void add_trigger_options(Dialog& dialog) {
    const TriggerOptions defaults;
    dialog.group("Flight recorder");
    dialog.add(
        "--trigger", "Show only packets around", "{type=multicheck}",
        "Trigger mode, for links faster than Wireshark: every packet is analysed, and only those around the "
        "chosen events are shown. With none chosen, all packets are shown");
    dialog.choice("fault", "Any fault (recommended)");
    dialog.choice("nak", "Any NAK");
    dialog.choice("signal", "The toolbar's Trigger now button alone");
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions) {
        dialog.choice(flag.name, fmt::format("{} ({})", flag.text, flag.name));
    }
    const auto extent = [](const Extent& by_default) {
        return fmt::format(R"({{type=string}}{{default={}}}{{validation=^(\d+(\.\d+)?[a-zA-Z]*)?$}})",
                           by_default.amount);
    };
    dialog.add("--before", "Before each event", extent(defaults.before),
               "A number of packets, or a time such as 500us or 20ms");
    dialog.add("--after", "After each event", extent(defaults.after),
               "A number of packets, or a time such as 500us or 20ms");
    dialog.add("--max-triggers", "Stop after this many events", "{type=unsigned}{default=0}",
               "0 is no limit");
}

/// Without a header, Wireshark would add a misleading error about the pipe to ours.
void write_empty_capture(int fd) {
    capture::format::Buffer header;
    capture::format::append_section_header(header, {});
    capture::format::append_interface(header, {});
    [[maybe_unused]] const ssize_t reader_may_have_left = write(fd, header.data(), header.size());
}

}  // namespace

void print_extcap_interfaces() {
    fmt::print("extcap {{version={}}}{{display=RDMA capture}}\n", RDMASCOPE_VERSION);
    for (const Port& port : capture::verbs::list_ports()) {
        const char* remark = port.method == Method::none     ? ", cannot capture"
                             : port.method == Method::netdev ? ", no sniffer: uses the netdev"
                             : port.method == Method::ibdump ? ", through ibdump"
                                                             : "";
        // Wireshark names its temporary file after whatever follows the last slash.
        const std::string summary = boost::algorithm::replace_all_copy(port.summary(), "Gb/s", "Gbps");
        fmt::print("interface {{value={}}}{{display=RDMA {} ({}{})}}\n", field(port.extcap_name()),
                   field(port.name()), field(summary), remark);
    }
    fmt::print("interface {{value={}}}{{display=RDMA replay of a capture file}}\n{}", replay_interface,
               toolbar_declaration());
}

void print_extcap_dlts(const Options& options) {
    fmt::print("{}\n", link_type(options) == wire::LinkType::erf
                           ? "dlt {number=197}{name=ERF}{display=InfiniBand in ERF records}"
                           : "dlt {number=1}{name=EN10MB}{display=Ethernet}");
}

void print_extcap_config(const Options& options) {
    const bool replay = is_replay(options);
    Dialog dialog;
    dialog.group("Packets");
    if (replay) {
        dialog.add("--file", "Capture file", "{type=fileselect}{mustexist=true}{required=true}",
                   "pcap or pcapng, plain or compressed");
    }
    dialog.add("--snap-len", "Bytes to keep of each packet",
               fmt::format(R"({{type=string}}{{validation=^(\d+[a-zA-Z]*|commands)?$}}{{placeholder={}}})",
                           replay ? "all" : "headers only"),
               "0 keeps whole packets. 'commands' keeps the headers of storage commands, and no user data");
    dialog.add("--qp", "Only these QPs", "{type=string}{placeholder=all, or for example 0x244, 581}",
               "Both directions of the connections with one of these QP numbers at either end");
    dialog.add("--host", "Only these hosts",
               "{type=string}{placeholder=all, or for example 192.0.2.1, lid:7}",
               "RDMA packets from or to one of these IP addresses, subnets, GIDs or LIDs");
    dialog.add("--port", "Other RoCEv2 UDP ports", "{type=string}",
               "Besides 4791; separate several with commas");
    add_trigger_options(dialog);
    if (replay) return;
    dialog.group("Tuning");
    dialog.add("--buffer-size", "Buffer (KiB)",
               fmt::format("{{type=unsigned}}{{default={}}}", default_extcap_buffer_kib),
               "Holds a burst while Wireshark catches up, and the past in trigger mode");
    dialog.add("--no-promiscuous-mode", "Do not make the port promiscuous", "{type=boolflag}{default=false}",
               "A mirror port must be promiscuous to see other hosts' frames");
    dialog.add("--queues", "Receive queues", "{type=unsigned}{default=1}",
               "The adapter spreads the pairs of hosts over them, and each has its own thread");
    dialog.add(
        "--mirror", "The port hears a switch's mirror", "{type=boolflag}{default=false}",
        "Take all that it receives by a flow rule, with no sniffer. Its network interface then gets nothing");
    dialog.add("--no-direct", "Receive through the verbs", "{type=boolflag}{default=false}",
               "Slower than reading the rings of an mlx5 adapter directly");
}

void check_extcap_filter(const Options& options) {
    try {
        make_cutter(options.cut, static_cast<std::uint32_t>(link_type(options)));
    } catch (const std::exception& error) {
        fmt::print("{}\n", error.what());
    }
}

int capture_for_wireshark(const Options& options) {
    // The pipes come before the flow, so that a failure can be told, but are opened with the user's own
    // rights.
    capture::Descriptor pipe;
    std::optional<Toolbar> toolbar;
    std::async(std::launch::async, [&] {
        health::drop_capabilities();
        pipe =
            capture::Descriptor(open(options.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
        if (!pipe) throw std::system_error(errno, std::generic_category(), "cannot open " + options.output);
        toolbar.emplace(options);
    }).get();
    try {
        if (!options.refusal.empty()) throw std::invalid_argument(options.refusal);
        return run_session(options, *toolbar, pipe.get()).failure.empty() ? 0 : exit_failed;
    } catch (const std::exception& error) {
        complain(error.what());
        write_empty_capture(pipe.get());
        toolbar->wait_for_wireshark();
        return exit_failed;
    }
}

}  // namespace rdmascope::extcap
