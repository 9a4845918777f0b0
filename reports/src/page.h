#pragma once

#include <string_view>

namespace kernelgate {

/// The files of page/ as one document, cut where the data goes. cmake/EmbedPage.cmake writes them.
extern const std::string_view kPageBeforeData;
extern const std::string_view kPageAfterData;

}  // namespace kernelgate
