#pragma once

#include "kernelgate/reports/report.h"

namespace kernelgate {

/// The JSON report without its results.
Json report_head_json(const Report& report);
Json result_json(const Result& result);

}  // namespace kernelgate
