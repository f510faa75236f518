// Words for storage commands.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t most_operations_told = 4;

/// "read command", or "command" if the capture does not name it.
std::string command_noun(wire::StorageProtocol protocol, std::uint16_t operation) {
    return operation == wire::storage_operation::unknown ? "command"
                                                         : operation_name(protocol, operation) + " command";
}

}  // namespace

Words word(const facts::SlowServer& slow, const Names& names) {
    const facts::SlowServer::Operation& worst = slow.operations.front();
    Paragraph text;
    text.say("The {} server {} was slow to answer {} from {}: {}{}.", title(slow.protocol),
             names.receiving_host, format_count(worst.slow, command_noun(slow.protocol, worst.operation)),
             names.sending_host, worst.slow == 1 ? "" : "up to ", format_duration(worst.longest));
    for (const auto& one :
         std::span(slow.operations).first(std::min(slow.operations.size(), most_operations_told))) {
        text.say("{} of {} {} slow{}.", fmt::group_digits(one.slow),
                 format_count(one.all, command_noun(slow.protocol, one.operation)),
                 one.slow == 1 ? "was" : "were",
                 one.latency ? ", and the median took " + format_duration(one.latency->p50) : "");
        if (one.unanswered != 0)
            text.say("{} of them had no reply by the end.", fmt::group_digits(one.unanswered));
    }
    text.say("No retransmission or late ACK explains the time.");
    if (slow.fits_timer)
        text.say(
            "The wait is about as long as the QP timeout, so a lost reply would look the same. But no other "
            "packet was lost.");
    std::vector<CheckStep> steps{
        {names.receiving_host, "iostat -x 1 5",
         "Look for a disk with a high r_await or w_await, or with %util near 100."},
        step::kernel_log(names.receiving_host,
                         "Look for blocked tasks, resets and storage errors at that time.")};
    if (slow.protocol == wire::StorageProtocol::nfs)
        steps.push_back({names.receiving_host, "cat /proc/fs/nfsd/pool_stats",
                         "If sockets-enqueued rises fast, the server has too few nfsd threads."});
    return {text,
            fmt::format("the storage or the server software on {}; not the network", names.receiving_host),
            steps};
}

Words word(const facts::CommandErrors& errors, const Names& names) {
    std::uint64_t count = 0;
    for (const StatusSummary& one : errors.failures) count += one.replies.count;
    Paragraph text;
    text.say("The {} server {} failed {} from {}.", title(errors.protocol), names.receiving_host,
             format_count(count, "command"), names.sending_host);
    for (const StatusSummary& one :
         std::span(errors.failures).first(std::min(errors.failures.size(), most_operations_told)))
        text.say("{} ended with: {}.",
                 format_count(one.replies.count, command_noun(errors.protocol, one.operation)),
                 status_name(errors.protocol, one.status));
    text.say("That is {} of the commands of these kinds.",
             format_percent(count, std::max(count, errors.commands)))
        .say("The server sent these statuses itself, so the commands did reach it.");
    return {text,
            fmt::format("the storage or its settings on {}; not the network", names.receiving_host),
            {step::kernel_log(names.receiving_host,
                              "Look for I/O errors, and for the disk or file system that they name."),
             step::kernel_log(names.sending_host, "This shows which blocks or files were hit.")}};
}

}  // namespace rdmascope::analysis
