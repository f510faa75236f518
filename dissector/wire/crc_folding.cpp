// The bytes are a polynomial, and their CRC is right if the CRC's own polynomial divides it. A block can be
// "folded" onto a later one by multiplying it with a power of x, which leaves the remainder as it was. Zeros
// at the end change nothing either. The first bit is the highest power, and lies lowest in a register.
#include "dissector/wire/crc_folding.hpp"

// GCC does not align 256-bit values on the stack of Windows.
#if defined(__x86_64__) && !defined(_WIN32)
#include <immintrin.h>

#include <array>

#define RDMASCOPE_FOLDS [[gnu::target("avx2,pclmul,vpclmulqdq")]]

namespace rdmascope::wire {
namespace {

constexpr std::uint32_t crc_polynomial = 0xedb8'8320;
/// x^64 divided by the polynomial, for Barrett's reduction.
constexpr std::int64_t crc_reciprocal = 0x1'f701'1641;
constexpr std::size_t crc_block = 16;

/// x^Power modulo the polynomial, placed for a carry-less product.
template <int Power>
constexpr std::int64_t power_of_x = [] {
    std::uint32_t rest = 1U << 31;
    for (int i = 0; i < Power; ++i) rest = rest >> 1 ^ ((rest & 1) != 0 ? crc_polynomial : 0);
    return std::int64_t{rest} << 1;
}();

/// For the two halves of a block that moves on by so many blocks.
template <int Blocks>
RDMASCOPE_FOLDS __m128i factors() {
    return _mm_set_epi64x(power_of_x<Blocks * 128 - 32>, power_of_x<Blocks * 128 + 32>);
}

RDMASCOPE_FOLDS __m128i fold(__m128i block) {
    return _mm_clmulepi64_si128(block, factors<1>(), 0x00) ^ _mm_clmulepi64_si128(block, factors<1>(), 0x11);
}

template <int Blocks>
RDMASCOPE_FOLDS __m256i fold_pair(__m256i pair) {
    const __m256i both = _mm256_broadcastsi128_si256(factors<Blocks>());
    return _mm256_clmulepi64_epi128(pair, both, 0x00) ^ _mm256_clmulepi64_epi128(pair, both, 0x11);
}

RDMASCOPE_FOLDS __m128i load_block(const std::uint8_t* at) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
}

RDMASCOPE_FOLDS __m256i load_pair(const std::uint8_t* at) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
}

/// Takes in four blocks at a time, and leaves at least one byte. More than four blocks must remain.
RDMASCOPE_FOLDS __m128i fold_many(__m128i sum, const std::uint8_t*& at, const std::uint8_t* end) {
    constexpr std::ptrdiff_t pair = 2 * crc_block, step = 2 * pair;
    __m256i first = load_pair(at) ^ _mm256_zextsi128_si256(fold(sum)), second = load_pair(at + pair);
    for (at += step; end - at > step; at += step) {
        first = fold_pair<4>(first) ^ load_pair(at);
        second = fold_pair<4>(second) ^ load_pair(at + pair);
    }
    const __m256i both = fold_pair<2>(first) ^ second;
    return fold(_mm256_castsi256_si128(both)) ^ _mm256_extracti128_si256(both, 1);
}

/// The block's last `count` bytes, followed by zeros.
RDMASCOPE_FOLDS __m128i last_bytes(__m128i block, std::size_t count) {
    static constexpr auto picks = [] {
        std::array<std::uint8_t, 2 * crc_block> all{};
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = i < crc_block ? i : 0x80;
        return all;
    }();
    return _mm_shuffle_epi8(block, load_block(&picks[crc_block - count]));
}

RDMASCOPE_FOLDS bool is_multiple(__m128i sum) {
    const __m128i low_word = _mm_cvtsi32_si128(-1);
    const __m128i powers = _mm_set_epi64x(power_of_x<64>, power_of_x<96>);
    const __m128i barrett = _mm_set_epi64x(std::int64_t{crc_polynomial} << 1 | 1, crc_reciprocal);
    // To 96 bits, to 64, and then the remainder.
    sum = _mm_clmulepi64_si128(sum, powers, 0x00) ^ _mm_srli_si128(sum, 8);
    sum = _mm_clmulepi64_si128(sum & low_word, powers, 0x10) ^ _mm_srli_si128(sum, 4);
    const __m128i quotient = _mm_clmulepi64_si128(sum & low_word, barrett, 0x00) & low_word;
    return _mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, barrett, 0x10), 1) == 0;
}

}  // namespace

bool can_fold_crc() {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq");
}

RDMASCOPE_FOLDS static bool fold_and_check(std::uint32_t crc, Bytes bytes, Bytes ones) {
    // A CRC-32 is inverted at its start and at its end.
    const __m128i last_word = _mm_set_epi32(-1, 0, 0, 0);
    const std::uint8_t *at = bytes.data(), *const end = at + bytes.size();
    __m128i sum = (load_block(at) | load_block(ones.data())) ^ _mm_cvtsi32_si128(static_cast<int>(~crc));
    for (std::size_t done = crc_block; done < ones.size(); done += crc_block)
        sum = fold(sum) ^ (load_block(at + done) | load_block(&ones[done]));
    at += ones.size();
    if (at == end) return is_multiple(sum ^ last_word);

    const auto left = [&] { return static_cast<std::size_t>(end - at); };
    if (left() > 4 * crc_block) sum = fold_many(sum, at, end);
    for (; left() > crc_block; at += crc_block) sum = fold(sum) ^ load_block(at);
    return is_multiple(fold(sum) ^ last_bytes(load_block(end - crc_block) ^ last_word, left()));
}

bool ends_with_its_crc(std::uint32_t crc, Bytes bytes, Bytes ones) {
    return fold_and_check(crc, bytes, ones);
}

}  // namespace rdmascope::wire
#else
#include <cstdlib>

namespace rdmascope::wire {

bool can_fold_crc() { return false; }
bool ends_with_its_crc(std::uint32_t /*crc*/, Bytes /*bytes*/, Bytes /*ones*/) { std::abort(); }

}  // namespace rdmascope::wire
#endif
