// One register of any element type, as a compiler vector, and fetching scattered records into it.
#pragma once
#include <cstring>

#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

constexpr int kRegisterBytes = 8 * kLanes;

template <class T, int Bytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(Bytes)));
};
template <class T, int Bytes = kRegisterBytes>
using Vec = typename VectorOf<T, Bytes>::Type;

template <class V>
LSQCORE_INLINE V load_vector(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof(V));
  return value;
}

template <class V>
LSQCORE_INLINE void store_vector(void* to, V value) {
  std::memcpy(to, &value, sizeof(V));
}

template <class T>
LSQCORE_INLINE Vec<T> all(T value) {
  return value - Vec<T>{};
}

template <class V>
LSQCORE_INLINE V multiply_add(V a, V b, V c) {
  using Real = std::decay_t<decltype(a[0])>;
  using Native = typename packet::find_best_packet<Real, sizeof(V) / sizeof(Real)>::type;
  return (V)packet::pmadd((Native)a, (Native)b, (Native)c);
}

struct InOrder {
  static constexpr int at(int j) { return j; }
};

// Within each 16 bytes, the even or odd entries of a and then those of b.
template <int Lanes, int PerPiece, int Odd>
struct Alternate {
  static constexpr int at(int j) {
    const int k = j % PerPiece * 2 + Odd;
    return j / PerPiece * PerPiece + (k < PerPiece ? k : Lanes + k - PerPiece);
  }
};

// `Bytes` of records, each of `Size` bytes at base + offsets[k]. Every 16 bytes, k moves on by
// `Skip`.
template <class Word, int Size, int Skip, int Bytes>
LSQCORE_INLINE Vec<Word, Bytes> join_records(const char* base, const int* offsets) {
  if constexpr (Bytes > 16) {
    return shuffle<InOrder>(
        join_records<Word, Size, Skip, Bytes / 2>(base, offsets),
        join_records<Word, Size, Skip, Bytes / 2>(base, offsets + Bytes / 32 * Skip),
        std::make_index_sequence<Bytes / sizeof(Word)>());
  } else if constexpr (Size == 16) {
    return load_vector<Vec<Word, 16>>(base + offsets[0]);
  } else {
    using Record = std::conditional_t<Size == 4, std::uint32_t, double>;
    const auto record = [&](int k) { return load_vector<Record>(base + offsets[k]); };
    if constexpr (Size == 4) {
      return (Vec<Word, 16>)Vec<Record, 16>{record(0), record(1), record(2), record(3)};
    } else {
      return (Vec<Word, 16>)Vec<Record, 16>{record(0), record(1)};
    }
  }
}

// Lane k of words[w] becomes word w of the record at base + offsets[k]. A record has up to 16
// bytes. Whole records and a few shuffles cost far less than a gather instruction for each word.
template <class Word, int Words>
LSQCORE_INLINE void fetch_records(const char* base, const int* offsets, Vec<Word> (&words)[Words]) {
  constexpr int kPerPiece = 16 / sizeof(Word), kCount = kRegisterBytes / sizeof(Word);
  constexpr auto lanes = std::make_index_sequence<kCount>();
  LSQCORE_UNROLL
  for (int w = 0; w < Words; ++w) {
    words[w] = join_records<Word, Words * sizeof(Word), kPerPiece, kRegisterBytes>(
        base, offsets + w * kPerPiece / Words);
  }
  LSQCORE_UNROLL
  for (int round = 1; round < Words; round *= 2) {
    Vec<Word> sorted[Words];
    LSQCORE_UNROLL
    for (int w = 0; w < Words / 2; ++w) {
      sorted[w] = shuffle<Alternate<kCount, kPerPiece, 0>>(words[2 * w], words[2 * w + 1], lanes);
      sorted[Words / 2 + w] =
          shuffle<Alternate<kCount, kPerPiece, 1>>(words[2 * w], words[2 * w + 1], lanes);
    }
    LSQCORE_UNROLL
    for (int w = 0; w < Words; ++w) words[w] = sorted[w];
  }
}

}  // namespace lsqcore::LSQCORE_ISA
