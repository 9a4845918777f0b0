#include "process/bounded_log.h"

#include <utility>

#include "kernelgate/spec/format.h"

namespace kernelgate {

void BoundedLog::append(std::string_view text) {
  text_ += text;
  if (text_.size() <= kHeadBytes + kTailBytes) return;
  const size_t excess = text_.size() - kHeadBytes - kTailBytes;
  text_.erase(kHeadBytes, excess);
  dropped_ += excess;
}

std::string BoundedLog::take() {
  if (dropped_ > 0) {
    text_.insert(kHeadBytes, format_text("\n[{} bytes left out]\n", dropped_));
    text_.shrink_to_fit();
    dropped_ = 0;
  }
  return std::exchange(text_, {});
}

}  // namespace kernelgate
