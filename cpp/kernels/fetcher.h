#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

// One loop's share of a Lookahead. A loop over several columns takes as many shares.
class Fetcher {
 public:
  LSQCORE_INLINE Fetcher(Lookahead& lookahead, const void* idle, Index iterations,
                         Index columns = 1)
      : address_(static_cast<const char*>(idle)) {
    if (lookahead.next == lookahead.end) return;
    Span& span = *lookahead.next;
    const Index bytes = lesser(span.bytes, lookahead.pace * columns);
    address_ = span.begin;
    step_ = static_cast<unsigned>(bytes + iterations - 1) / static_cast<unsigned>(iterations);
    span = {span.begin + bytes, span.bytes - bytes};
    if (span.bytes == 0) ++lookahead.next;
  }

  LSQCORE_INLINE void fetch() {
    prefetch(address_);
    address_ += step_;
  }

 private:
  const char* address_;
  Index step_ = 0;
};

}  // namespace lsqcore::LSQCORE_ISA
