// The latest sightings of both captures in a ring, with an index by identity that needs no deleting.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "dissector/analysis/memory/pages.hpp"
#include "dissector/cli/compare/sighting.hpp"

namespace rdmascope::cli {

/// From one sighting to another near it; 0 is none. It is half the size of a Place.
using Link = std::int32_t;
constexpr Link link_between(Place from, Place to) { return static_cast<Link>(to - from); }
constexpr Place follow(Place from, Link link) { return link == 0 ? 0 : from + link; }

class SightingWindow {
public:
    /// How a sighting stands to the others.
    struct Ties {
        analysis::FrameNumber partner_frame = 0;
        /// Its neighbours in its flow at its point.
        Link earlier = 0;
        Link later = 0;
        /// Until it is decided: the other point's only sighting with its identity, unless it is queued.
        Link partner = 0;
        /// The next in its queue.
        Link next = 0;
        /// The index's own: the latest sighting of the next identity in its bucket.
        Link chain = 0;
        std::uint8_t partner_traffic_class = 0;
        wire::Icrc partner_icrc = wire::Icrc::unchecked;
        bool is_decided = false;
        bool is_queued : 1 = false;
        bool is_mismatched : 1 = false;
        bool is_beyond_window : 1 = false;
    };
    struct Entry : Ties {
        Sighting sighting;
    };

    SightingWindow();

    std::size_t size() const { return end_ - first_; }
    Place first() const { return first_; }
    Place last() const { return end_ - 1; }
    Entry& operator[](Place place) { return entries_[place % capacity]; }

    [[gnu::always_inline]] void prefetch(std::uint64_t identity) const {
        __builtin_prefetch(&buckets_[identity % bucket_count]);
    }
    /// The latest sighting with this identity, or 0.
    [[gnu::always_inline]] Place find(std::uint64_t identity) {
        const Bucket bucket = buckets_[identity % bucket_count];
        Place place = choose((~bucket & mark_of(identity)) == 0, head_of(bucket), 0);
        while (wire::rarely(all_of(place != 0, or_latest(place).sighting.identity != identity)))
            place = next_in_chain(place);
        return place;
    }
    /// For a place that may be 0: then any entry that is in the cache.
    Entry& or_latest(Place place) { return (*this)[choose(place != 0, place, last())]; }

    /// `latest` is what find() says of its identity. There is room for one more than window_size.
    [[gnu::always_inline]] Place push(const Sighting& sighting, Place latest) {
        const Place place = end_;
        Bucket& bucket = buckets_[sighting.identity % bucket_count];
        // An identity is in its chain once, so that one that comes often does not make the chain long.
        const Place head = head_of(bucket);
        if (wire::rarely(all_of(latest != 0, latest != head))) unchain(head, latest);
        const Place rest = choose(all_of(latest != 0, latest == head), next_in_chain(latest), head);
        bucket =
            choose(rest != 0, bucket & ~place_mask, 0) | mark_of(sighting.identity) | (place & place_mask);

        if (wire::rarely(entries_.size() < capacity)) entries_.emplace_back();
        Entry& entry = (*this)[end_++];
        entry.sighting = sighting;
        static_cast<Ties&>(entry) = {.chain = choose(rest != 0, link_between(place, rest), 0)};
        fetch(place + lookahead);
        return place;
    }
    /// The entry lasts until the next push().
    [[gnu::always_inline]] void pop() {
        fetch(++first_ + lookahead);
        if (const Place soon = first_ + lookahead / 2; soon < end_) fetch(soon + (*this)[soon].partner);
    }

private:
    /// The low bits of its latest sighting's place, and above them a mark for each identity in its chain. One
    /// that has long been out of use may seem to lead into the window, where its identities are then not
    /// found.
    using Bucket = std::uint32_t;
    static constexpr std::size_t capacity = std::bit_ceil(window_size + 1), bucket_count = 2 * capacity;
    static constexpr unsigned place_bits = 22, mark_bits = 32 - place_bits;
    static constexpr Bucket place_mask = (Bucket{1} << place_bits) - 1;
    /// The ring is larger than the cache.
    static constexpr Place lookahead = 24;

    /// Two of the mark bits for each value of a byte.
    static constexpr std::array<Bucket, 256> marks = [] {
        std::array<Bucket, 256> all{};
        for (unsigned i = 0; i < all.size(); ++i) {
            const unsigned one = i % mark_bits,
                           another = (one + 1 + i / mark_bits % (mark_bits - 1)) % mark_bits;
            all[i] = (1U << one | 1U << another) << place_bits;
        }
        return all;
    }();

    static Bucket mark_of(std::uint64_t identity) { return marks[identity >> 56]; }
    /// These two give 0 for a place that is not in the window.
    Place head_of(Bucket bucket) const {
        const Place age = (last() - bucket) & place_mask;
        return choose(all_of(age < size(), bucket != 0), last() - age, 0);
    }
    Place next_in_chain(Place place) {
        const Link chain = or_latest(place).chain;
        return choose(all_of(place != 0, chain != 0, place + chain >= first_), place + chain, 0);
    }
    [[gnu::noinline]] void unchain(Place head, Place place);
    [[gnu::always_inline]] void fetch(Place place) const {
        const auto* const bytes = reinterpret_cast<const char*>(entries_.data() + place % capacity);
        __builtin_prefetch(bytes, 0, 0);
        __builtin_prefetch(bytes + sizeof(Entry) / 2, 0, 0);
    }

    analysis::LargeVector<Entry> entries_;
    analysis::LargeVector<Bucket> buckets_;
    Place first_ = 1;
    Place end_ = 1;
};

}  // namespace rdmascope::cli
