#include "dissector/plugin/fields.hpp"

namespace rdmascope::plugin {
namespace {

constexpr std::size_t field_count = field_definitions.size();
constexpr std::size_t subtree_count = static_cast<std::size_t>(Subtree::flags) + 1;

constexpr bool definitions_are_in_order() {
    for (std::size_t i = 0; i < field_count; ++i)
        if (static_cast<std::size_t>(field_definitions[i].field) != i) return false;
    return true;
}
static_assert(definitions_are_in_order());

// Wireshark keeps pointers into all of these.
int protocol = -1;
std::array<int, field_count> field_ids;
std::array<int, subtree_count> subtree_ids;
std::array<expert_field, analysis::flag_count> expert_items;
std::array<hf_register_info, field_count> field_registrations;
std::array<expert_field, 2> command_items;
std::array<ei_register_info, analysis::flag_count + 2> expert_registrations;

/// Indexed by analysis::Severity.
constexpr std::array finding_levels{PI_NOTE, PI_WARN, PI_ERROR};
constexpr std::size_t finding_item_count = analysis::finding_kind_names.size() * finding_levels.size();
std::array<expert_field, finding_item_count> finding_items;
std::array<ei_register_info, finding_item_count> finding_registrations;

int expert_severity(analysis::FlagSeverity severity) {
    switch (severity) {
        case analysis::FlagSeverity::chat: return PI_CHAT;
        case analysis::FlagSeverity::note: return PI_NOTE;
        case analysis::FlagSeverity::warning: return PI_WARN;
        case analysis::FlagSeverity::error: break;
    }
    return PI_ERROR;
}

int expert_group(analysis::Flag flag) {
    switch (flag) {
        case analysis::Flag::bad_icrc: return PI_CHECKSUM;
        case analysis::Flag::bad_length:
        case analysis::Flag::bad_opcode_sequence: return PI_PROTOCOL;
        case analysis::Flag::nak_fatal: return PI_RESPONSE_CODE;
        default: return PI_SEQUENCE;
    }
}

void register_plain_fields() {
    for (std::size_t i = 0; i < field_count; ++i) {
        const FieldDefinition& field = field_definitions[i];
        // NOLINTNEXTLINE(performance-no-int-to-ptr): Wireshark takes the mark in place of a value table.
        const void* mark = field.type == FT_FRAMENUM ? FRAMENUM_TYPE(field.mark) : nullptr;
        field_ids[i] = -1;
        field_registrations[i] = {
            &field_ids[i],
            {field.label, field.name, field.type, field.display, mark, 0, field.description, HFILL}};
    }
    proto_register_field_array(protocol, field_registrations.data(), field_count);
}

void register_flags(expert_module_t* module) {
    for (std::size_t i = 0; i < analysis::flag_count; ++i) {
        const analysis::FlagDefinition& flag = analysis::flag_definitions[i];
        const char* name = wmem_strdup_printf(wmem_epan_scope(), "rdma.analysis.%s", flag.name);
        expert_items[i] = EI_INIT;
        expert_registrations[i] = {
            &expert_items[i],
            {name, expert_group(flag.flag), expert_severity(flag.severity), flag.text, EXPFILL}};
    }
    command_items.fill(EI_INIT);
    expert_registrations[analysis::flag_count] = {
        expert_item(CommandAlarm::slow),
        {"rdma.command.slow", PI_SEQUENCE, PI_NOTE, "Slow command", EXPFILL}};
    expert_registrations[analysis::flag_count + 1] = {
        expert_item(CommandAlarm::failed),
        {"rdma.command.failed", PI_RESPONSE_CODE, PI_ERROR, "Command failed", EXPFILL}};
    expert_register_field_array(module, expert_registrations.data(), expert_registrations.size());
}

/// An expert item has one level, and a kind of finding has several. So its items share a name.
void register_findings(expert_module_t* module) {
    for (std::size_t i = 0; i < finding_item_count; ++i) {
        const std::string kind(analysis::finding_kind_names[i / finding_levels.size()]);
        finding_items[i] = EI_INIT;
        finding_registrations[i] = {
            &finding_items[i],
            {wmem_strdup_printf(wmem_epan_scope(), "rdma.finding.%s", kind.c_str()), PI_SEQUENCE,
             finding_levels[i % finding_levels.size()],
             wmem_strdup_printf(wmem_epan_scope(), "Finding: %s", kind.c_str()), EXPFILL}};
    }
    expert_register_field_array(module, finding_registrations.data(), finding_item_count);
}

}  // namespace

void register_fields() {
    protocol = proto_register_protocol("RDMA Analysis", "RDMA", "rdma");
    register_plain_fields();
    expert_module_t* const experts = expert_register_protocol(protocol);
    register_flags(experts);
    register_findings(experts);
    for (int& subtree : subtree_ids) {
        subtree = -1;
        int* const address = &subtree;
        proto_register_subtree_array(&address, 1);
    }
}

int protocol_id() { return protocol; }
int id(Field field) { return field_ids[static_cast<std::size_t>(field)]; }
int id(Subtree subtree) { return subtree_ids[static_cast<std::size_t>(subtree)]; }
expert_field* expert_item(analysis::Flag flag) { return &expert_items[static_cast<std::size_t>(flag)]; }
expert_field* expert_item(CommandAlarm alarm) { return &command_items[static_cast<std::size_t>(alarm)]; }
expert_field* expert_item(analysis::FindingKind kind, analysis::Severity severity) {
    return &finding_items[static_cast<std::size_t>(kind) * finding_levels.size() +
                          static_cast<std::size_t>(severity)];
}

}  // namespace rdmascope::plugin
