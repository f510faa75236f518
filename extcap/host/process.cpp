#include "extcap/host/process.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "capture/system/sysfs.hpp"

namespace rdmascope::extcap {
namespace {

namespace fs = std::filesystem;

/// Captures get sent around, and what follows may be a password, a token or a URL with one.
bool may_begin_secrets(std::string_view word) {
    return word.starts_with('-') || word.find_first_of("=@ ") != std::string_view::npos ||
           word.find("://") != std::string_view::npos;
}

std::string read_command_line(const fs::path& process) {
    // The program, and the script or subcommand that it runs.
    constexpr std::size_t most_words = 2;
    std::string line;
    const std::vector<std::string> words = capture::read_lines(process / "cmdline", '\0');
    for (std::size_t i = 0; i < std::min(words.size(), most_words) && !may_begin_secrets(words[i]); ++i)
        line.append(i == 0 ? "" : " ").append(fs::path(words[i]).filename());
    return line;
}

bool is_made_of(std::string_view text, std::size_t length, std::string_view characters) {
    return text.size() == length && text.find_first_not_of(characters) == std::string_view::npos;
}

/// "ID", "docker-ID.scope", "cri-containerd-ID.scope", "crio-ID.scope", "libpod-ID.scope".
std::string container_in(std::string_view group) {
    group = group.substr(0, group.find('.'));
    group.remove_prefix(group.rfind('-') + 1);
    return std::string(is_made_of(group, 64, "0123456789abcdef") ? group : "");
}

/// "podUID", or "kubepods-burstable-podUID.slice" with underscores in the UID. A static pod's UID has no
/// dashes.
std::string pod_in(std::string_view group) {
    constexpr std::string_view prefix = "pod";
    const std::size_t at = group.rfind(prefix);
    if (at == std::string_view::npos) return {};
    std::string uid(group.substr(0, group.find('.')).substr(std::min(at + prefix.size(), group.find('.'))));
    std::ranges::replace(uid, '_', '-');
    return is_made_of(uid, 36, "0123456789abcdef-") || is_made_of(uid, 32, "0123456789abcdef") ? uid : "";
}

/// The kubelet keeps each pod's logs in a folder NAMESPACE_NAME_UID.
std::string name_pod(const std::string& uid, const fs::path& root) {
    for (const fs::path& folder : capture::entries(root / "var/log/pods")) {
        std::vector<std::string> parts;
        boost::algorithm::split(parts, folder.filename().string(), boost::algorithm::is_any_of("_"));
        if (parts.size() == 3 && parts[2] == uid) return parts[0] + '/' + parts[1];
    }
    return uid;
}

}  // namespace

analysis::Owner describe_process(std::uint32_t pid, const fs::path& root) {
    const fs::path process = root / "proc" / std::to_string(pid);
    analysis::Owner owner{.pid = pid, .command_line = read_command_line(process)};
    // The name itself may hold a line's end.
    for (const std::string& name : capture::read_lines(process / "comm", '\0'))
        owner.command = name.substr(0, name.rfind('\n'));
    for (const std::string& line : capture::read_lines(process / "cgroup")) {
        std::vector<std::string> groups;
        boost::algorithm::split(groups, line, boost::algorithm::is_any_of("/:"));
        for (const std::string& group : groups) {
            if (std::string id = container_in(group); !id.empty()) owner.container = std::move(id);
            if (std::string uid = pod_in(group); !uid.empty()) owner.pod = std::move(uid);
        }
    }
    if (!owner.pod.empty()) owner.pod = name_pod(owner.pod, root);
    for_each_text(owner, [](const char*, std::string& text) {
        text.resize(std::min(text.size(), analysis::Owner::longest_text));
    });
    return owner;
}

}  // namespace rdmascope::extcap
