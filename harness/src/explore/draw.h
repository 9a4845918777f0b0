#pragma once

#include <cstdint>
#include <vector>

#include "adapter/hello.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {

/// What cases are drawn from.
struct Domain {
  struct Entry {
    const Op* op;
    std::vector<DType> dtypes;
  };
  std::vector<Entry> ops;
  bool gradients = false;
  bool strided = false;
};

/// Those of `ops` and `dtypes` (empty: all) that the adapter declares. Throws InputError if none.
Domain domain_for(const Hello& hello, const std::vector<std::string>& ops,
                  const std::vector<std::string>& dtypes);

/// A valid case that depends on these arguments alone: one op or a short chain, at times with
/// its gradient.
Case draw_case(const Domain& domain, uint64_t seed, int64_t index);

}  // namespace kernelgate
