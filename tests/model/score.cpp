#include "tests/model/score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rdmascope::model {
namespace {

/// Rounded down, so that 100 means no mistake.
std::string percent(std::uint64_t right, std::uint64_t mistakes) {
    if (right + mistakes == 0) return "-";
    return fmt::format("{:.2f}", std::floor(10000.0 * right / (right + mistakes)) / 100);
}

void print_heading(const char* what) {
    fmt::print(
        "\n| {:<19} | Complete: due | hidden | precision % | recall % | Others: due | hidden | precision % | "
        "recall % |\n",
        what);
    fmt::print("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
}

}  // namespace

void Score::Examples::offer(const Trial& trial) {
    shortest_.emplace(trial.flags.size(), trial.scenario.seed);
    if (shortest_.size() > 4) shortest_.erase(--shortest_.end());
}

std::string Score::Examples::list() const {
    std::string text;
    for (const auto& [length, seed] : shortest_) text += fmt::format(" {}", seed);
    return text;
}

void Score::Counts::add(const Trial& trial, const Tally& run) {
    // One long link resends as many packets as thousands of other runs, and would hide their mistakes.
    constexpr std::uint64_t heaviest_run = 1000;
    const std::uint64_t cases = std::max(heaviest_run, run.right + run.wrong + run.missing + run.hidden);
    const auto weigh = [&](std::uint64_t count) { return (count * heaviest_run + cases - 1) / cases; };
    right += weigh(run.right);
    wrong += weigh(run.wrong);
    missing += weigh(run.missing);
    hidden += weigh(run.hidden);
    guessed += weigh(run.guessed);
    if (run.wrong > 0) wrong_in.offer(trial);
    if (run.missing > 0) missing_in.offer(trial);
}

void Score::add(const Trial& trial) {
    const std::size_t column = trial.scenario.tap.complete() ? 0 : 1;
    const Truth& truth = trial.truth;
    ++runs_[column];
    add_flags(trial, column);
    for (std::size_t kind = 0; kind < kind_count; ++kind) {
        Tally run;
        run.count(trial.found[kind], truth.due[kind], truth.justified[kind] || truth.mistakable[kind],
                  truth.hidden[kind]);
        findings_[kind][column].add(trial, run);
    }
    const Pairs& pairs = trial.pairs;
    const std::size_t right = std::min(pairs.right, pairs.visible);
    pairs_[column].add(trial, {.right = right, .wrong = pairs.wrong, .missing = pairs.visible - right});
    add_properties(trial);
}

void Score::add_flags(const Trial& trial, std::size_t column) {
    std::array<Tally, analysis::flag_count> run;
    for (std::size_t i = 0; i < trial.flags.size(); ++i) {
        const Labelled& frame = trial.truth.frames[i];
        frames_ += frame.capture == Capture::kept;
        if (!frame.due.any() && !frame.hidden.any() && !trial.flags[i].any()) continue;
        for (std::size_t bit = 0; bit < analysis::flag_count; ++bit) {
            const auto flag = static_cast<analysis::Flag>(bit);
            run[bit].count(trial.flags[i].has(flag), frame.due.has(flag), frame.excused.has(flag),
                           frame.hidden.has(flag));
        }
    }
    for (std::size_t bit = 0; bit < analysis::flag_count; ++bit) flags_[bit][column].add(trial, run[bit]);
}

void Score::add_properties(const Trial& trial) {
    const bool complete = trial.scenario.tap.complete();
    const bool has_loss = std::ranges::any_of(
        trial.truth.frames, [](const Labelled& frame) { return frame.due.has(analysis::Flag::nak_seq); });
    tried_[static_cast<std::size_t>(Property::proven_is_true)] +=
        std::ranges::count(trial.report.findings, analysis::Confidence::proven,
                           &analysis::Finding::confidence) > 0;
    tried_[static_cast<std::size_t>(Property::loss_costs_a_round_trip)] += trial.prices_loss();
    tried_[static_cast<std::size_t>(Property::no_false_alarm)] += trial.truth.healthy;
    tried_[static_cast<std::size_t>(Property::right_side)] += complete && has_loss;
    tried_[static_cast<std::size_t>(Property::right_pairing)] += trial.scenario.connections.size() > 1;
    ++tried_[static_cast<std::size_t>(Property::exact_shortcuts)];
    for (const auto& [property, what] : trial.violations) {
        Breach& breach = breaches_[static_cast<std::size_t>(property)][what.substr(0, what.find(' '))];
        breach.runs.insert(trial.scenario.seed);
        breach.examples.offer(trial);
    }
}

std::vector<Measured> Score::measured() const {
    std::vector<Measured> rows;
    const auto add = [&](const std::string& name, const Row& row) {
        rows.push_back({name, {row[0], row[1]}});
    };
    for (std::size_t bit = 0; bit < analysis::flag_count; ++bit)
        add(fmt::format("flag {}", analysis::flag_definitions[bit].name), flags_[bit]);
    add("pairing", pairs_);
    for (std::size_t kind = 0; kind < kind_count; ++kind)
        add(fmt::format("finding {}", name(static_cast<analysis::FindingKind>(kind))), findings_[kind]);
    return rows;
}

void Score::print_row(std::string_view name, const Row& row, bool with_seeds) {
    fmt::print("| {:<19} |", name);
    for (const Counts& counts : row) {
        fmt::print(" {:>{}} | {:>6} | {:>11} | {:>8} |", counts.right + counts.missing,
                   &counts == row.data() ? 13 : 11, counts.hidden,
                   percent(counts.right + counts.guessed, counts.wrong),
                   percent(counts.right, counts.missing));
    }
    for (const Counts& counts : row) {
        if (!with_seeds) break;
        const char* group = &counts == row.data() ? "complete" : "other";
        if (counts.wrong > 0) fmt::print(" {} false {}:{};", group, counts.wrong, counts.wrong_in.list());
        if (counts.missing > 0) fmt::print(" {} missing:{};", group, counts.missing_in.list());
    }
    fmt::print("\n");
}

void Score::print_tables(bool with_seeds) const {
    fmt::print("{} runs ({} with a complete capture), {} frames\n", runs_[0] + runs_[1], runs_[0], frames_);
    print_heading("Flag, by frame");
    for (std::size_t bit = 0; bit < analysis::flag_count; ++bit) {
        print_row(analysis::flag_definitions[bit].name, flags_[bit], with_seeds);
    }
    print_row("(pairing)", pairs_, with_seeds);
    print_heading("Finding, by run");
    for (std::size_t kind = 0; kind < kind_count; ++kind) {
        print_row(name(static_cast<analysis::FindingKind>(kind)), findings_[kind], with_seeds);
    }
    fmt::print("\n");
}

bool Score::print_properties() const {
    bool all_hold = true;
    for (std::size_t property = 0; property < property_names.size(); ++property) {
        const char* verdict = !breaches_[property].empty() ? "VIOLATED"
                              : tried_[property] == 0      ? "NOT TRIED"
                                                           : "holds";
        all_hold &= breaches_[property].empty() && tried_[property] > 0;
        fmt::print("{}: {} ({} runs)\n", verdict, property_names[property], tried_[property]);
        for (const auto& [culprit, breach] : breaches_[property]) {
            fmt::print("    {} in {} runs; seeds{}\n", culprit, breach.runs.size(), breach.examples.list());
        }
    }
    return all_hold;
}

}  // namespace rdmascope::model
