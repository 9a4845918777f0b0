// scatter_elements, from gathers and reductions that its indices decide.
#pragma once

#include "bounds/bound.h"
#include "gradients/gradient.h"

namespace kernelgate::reference {

Estimate scattered_elements(const Context& context, std::span<const Estimate> inputs,
                            const Json& attrs);
void needing_lone_updates(const Site& site, std::vector<Estimate>& results);
Estimate scattered_elements_gradient(const Backward& step);

}  // namespace kernelgate::reference
