#include "tests/model/floors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rdmascope::model {
namespace {

/// In percent.
struct Level {
    double precision = 0;
    double recall = 0;
};

struct Floor {
    std::string_view name;
    Level complete;
    Level others;
};

// To raise them, paste what `rcmodel floors` prints.
// clang-format off
constexpr Floor floors[] = {
    // Precision and recall:          complete        others
    {"flag psn_gap",                  {100.0,  99.4}, { 99.8,  94.2}},
    {"flag retransmission",           { 99.8,  99.9}, { 99.7,  98.6}},
    {"flag replayed_response",        { 99.7,  98.9}, { 99.5,  84.1}},
    {"flag timeout",                  { 99.7,  96.8}, { 99.2,  86.2}},
    {"flag out_of_order",             { 99.6,  95.6}, { 99.0,  81.3}},
    {"flag duplicate",                { 99.7,  96.3}, { 99.9,  99.1}},
    {"flag nak_seq",                  { 99.9, 100.0}, {100.0, 100.0}},
    {"flag nak_rnr",                  { 99.9, 100.0}, { 99.9,  99.9}},
    {"flag nak_fatal",                {100.0, 100.0}, { 99.6, 100.0}},
    {"flag lost_before_capture",      {100.0,  98.0}, { 99.2,  56.7}},
    {"flag lost_after_capture",       {100.0,  98.0}, { 99.4,  82.6}},
    {"flag missed_by_capture",        {100.0,   0.0}, { 99.8,  48.0}},
    {"flag psn_reuse",                {100.0, 100.0}, {100.0, 100.0}},
    {"flag unexpected_ack",           {100.0,  97.7}, { 98.2,  95.0}},
    {"flag bad_opcode_sequence",      {100.0, 100.0}, {100.0,  98.6}},
    {"flag bad_length",               {100.0, 100.0}, {100.0, 100.0}},
    {"flag bad_icrc",                 {100.0, 100.0}, {100.0, 100.0}},
    {"flag restart",                  {100.0, 100.0}, { 98.3,  92.2}},
    {"flag cnp",                      {100.0, 100.0}, {100.0,  99.9}},
    {"flag ecn_ce",                   { 99.9,  99.9}, { 99.9, 100.0}},
    {"flag pause",                    {100.0, 100.0}, {100.0,  97.3}},
    {"pairing",                       {100.0,  99.0}, { 99.2,  97.1}},
    {"finding network_loss",          { 99.3,  99.7}, { 97.3, 100.0}},
    {"finding timeout",               { 99.7,  97.3}, { 97.3,  86.1}},
    {"finding no_response",           {100.0, 100.0}, {100.0,  94.4}},
    {"finding mtu_black_hole",        {100.0, 100.0}, { 98.3,  84.6}},
    {"finding receiver_not_ready",    {100.0, 100.0}, {100.0, 100.0}},
    {"finding sender_stall",          {100.0, 100.0}, {100.0,  92.3}},
    {"finding remote_error",          {100.0, 100.0}, {100.0, 100.0}},
    {"finding corruption",            {100.0, 100.0}, {100.0, 100.0}},
    {"finding reordering",            { 99.1,  96.8}, { 97.2,  76.2}},
    {"finding duplication",           { 99.3,  97.4}, { 99.0,  98.3}},
    {"finding protocol_violation",    {100.0,  99.3}, { 99.6,  98.5}},
    {"finding congestion",            {100.0, 100.0}, {100.0, 100.0}},
    {"finding pause",                 {100.0, 100.0}, {100.0, 100.0}},
    {"finding connect_failure",       {100.0, 100.0}, {100.0, 100.0}},
    {"finding capture_loss",          {100.0,   0.0}, { 98.0,  94.2}},
    {"finding one_sided_capture",     {100.0,   0.0}, {100.0,  92.8}},
    {"story one_class_fails",         {100.0, 100.0}, {100.0, 100.0}},
    {"story one_qp_dies",             {100.0, 100.0}, {100.0, 100.0}},
    {"story first_long_message",      {100.0, 100.0}, {100.0, 100.0}},
    {"story few_bytes_too_many",      {100.0, 100.0}, {100.0, 100.0}},
    {"story hop_limit_of_one",        {100.0, 100.0}, {100.0, 100.0}},
    {"story one_port_for_all",        {100.0, 100.0}, {100.0, 100.0}},
    {"story tenants",                 {100.0, 100.0}, {100.0, 100.0}},
    {"story two_tags",                {100.0, 100.0}, {100.0, 100.0}},
    {"story host_pauses",             {100.0, 100.0}, {100.0, 100.0}},
    {"story settings_differ",         {100.0, 100.0}, {100.0, 100.0}},
    {"story first_psns_differ",       {100.0, 100.0}, { 99.0, 100.0}},
    {"story every_icrc_wrong",        {100.0, 100.0}, {100.0, 100.0}},
    {"story rnr_retries_run_out",     {100.0, 100.0}, {100.0, 100.0}},
    {"story one_read_too_many",       {100.0, 100.0}, {100.0, 100.0}},
    {"story caller_begins_anew",      {100.0, 100.0}, {100.0, 100.0}},
    {"story caller_gives_up",         {100.0, 100.0}, {100.0, 100.0}},
    {"story peer_disconnects_first",  {100.0, 100.0}, {100.0, 100.0}},
    {"story timer_shows",             {100.0, 100.0}, {100.0, 100.0}},
    {"story nak_comes_late",          {100.0, 100.0}, {100.0, 100.0}},
    {"story tail_never_resent",       {100.0, 100.0}, {100.0, 100.0}},
    {"story no_timer",                {100.0, 100.0}, {100.0, 100.0}},
    {"story message_restarts",        {100.0, 100.0}, { 99.0, 100.0}},
    {"story answers_ignored",         { 96.1, 100.0}, { 92.5, 100.0}},
    {"story never_replies",           {100.0, 100.0}, {100.0, 100.0}},
    {"story router_complains",        {100.0, 100.0}, {100.0, 100.0}},
    {"story switch_reports_drop",     {100.0, 100.0}, {100.0, 100.0}},
    {"story samples_show_nak",        {100.0, 100.0}, {100.0, 100.0}},
    {"story iwarp_ends_badly",        {100.0, 100.0}, {100.0, 100.0}},
};
// clang-format on

/// With fewer cases than this, a percentage says little.
constexpr std::uint64_t fewest_cases = 50;

/// Rounded down to a tenth, so that 100 means no mistake.
double share_right(std::uint64_t right, std::uint64_t mistakes) {
    const std::uint64_t tenths = 1000 * right / (right + mistakes);
    return static_cast<double>(tenths) / 10;
}

/// To say nothing is precise. Where nothing is due, only a recall floor of 0 is met.
Level level_of(const Tally& tally) {
    return {tally.wrong == 0 ? 100 : share_right(tally.right + tally.guessed, tally.wrong),
            tally.right == 0 ? 0 : share_right(tally.right, tally.missing)};
}

void find_faults(const Measured& row, std::vector<std::string>& faults) {
    const auto& [complete, others] = row.tallies;
    const std::uint64_t due = complete.right + complete.missing + others.right + others.missing;
    if (due < fewest_cases) faults.push_back(fmt::format("{} is due only {} times", row.name, due));
    const Floor* floor = std::ranges::find(floors, row.name, &Floor::name);
    if (floor == std::end(floors)) {
        faults.push_back(row.name + " has no floor");
        return;
    }
    const auto compare = [&](const char* what, double reached, double least) {
        if (std::lround(100 * reached) < std::lround(100 * least))
            faults.push_back(fmt::format("{}: {} is {:.1f}, below {:.1f}", row.name, what, reached, least));
    };
    compare("precision on complete captures", level_of(complete).precision, floor->complete.precision);
    compare("recall on complete captures", level_of(complete).recall, floor->complete.recall);
    compare("precision on other captures", level_of(others).precision, floor->others.precision);
    compare("recall on other captures", level_of(others).recall, floor->others.recall);
}

}  // namespace

bool check_floors(const std::vector<Measured>& rows) {
    std::vector<std::string> faults;
    for (const Measured& row : rows) find_faults(row, faults);
    fmt::print("{}: precision and recall reach their floors ({} rows)\n",
               faults.empty() ? "holds" : "VIOLATED", rows.size());
    for (const std::string& fault : faults) fmt::print("    {}\n", fault);
    return faults.empty();
}

void print_floors(const std::vector<Measured>& rows) {
    for (const Measured& row : rows) {
        const Level complete = level_of(row.tallies[0]), others = level_of(row.tallies[1]);
        fmt::print("    {{{:<32} {{{:5.1f}, {:5.1f}}}, {{{:5.1f}, {:5.1f}}}}},\n", '"' + row.name + "\",",
                   complete.precision, complete.recall, others.precision, others.recall);
    }
}

}  // namespace rdmascope::model
