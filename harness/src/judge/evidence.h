// What is known of a wrong output when its cause is looked for.
#pragma once

#include <functional>
#include <vector>

#include "judge/fit.h"
#include "judge/noise.h"
#include "judge/tally.h"
#include "kernelgate/spec/allowance.h"
#include "kernelgate/spec/case.h"

namespace kernelgate {

/// The same outputs, judged in another way. The statistics are those of the first wrong output.
struct Retrial {
  Verdict verdict = Verdict::Fail;
  NoiseTally noise;
  Tally tally;
};

struct Evidence {
  const Case& test_case;
  std::vector<const Op*> primitives;  ///< As in CaseAnalysis.
  const NamedTensors& inputs;
  const Tensor& actual;  ///< The first wrong output.
  const Tally& tally;    ///< Its mismatches.
  const NoiseTally& noise;
  bool widespread;  ///< They are not in a few places alone.
  std::optional<Fit> fit;
  /// What the whole case would come to under one more allowance, and on other inputs.
  std::function<Retrial(Allowance)> with_allowance;
  std::function<Retrial(const NamedTensors&)> on_inputs;

  bool all_have(Trait trait) const { return (tally.traits_of_all & trait) != 0; }
  bool any_has(Trait trait) const { return (tally.traits_of_any & trait) != 0; }
};

enum class Rounding { ToEven, AwayFromZero, TowardsZero };

/// The float32 and float64 inputs with only their leading `bits`.
NamedTensors round_inputs(const NamedTensors& inputs, int bits, Rounding rounding);

}  // namespace kernelgate
