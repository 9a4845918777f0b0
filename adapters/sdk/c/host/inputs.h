// A request's inputs, where the kernel sees them.
#pragma once

#include <array>
#include <vector>

#include "pass.h"

namespace kernelgate::host {

class Inputs {
 public:
  /// Places the data of the first run.
  Inputs(const Request& request, Bytes payload, Pool& pool, SharedMemory& shared);

  /// Gives each input that has `run_offsets` the data of this run, counted from the first warm-up.
  void load(int64_t run);
  const std::vector<Value>& values() const { return values_; }

  /// Adds a fault for each input of this run that has changed, before load() replaces it.
  void check_loaded(std::vector<Fault>& faults);
  /// Adds a fault for each input, as it was last loaded, that has changed or been overrun.
  void check(std::vector<Fault>& faults) const;

 private:
  /// An input whose data changes from run to run, and the two places that it takes in turn.
  struct Changing {
    size_t input;
    std::array<Value, 2> places;
  };

  Bytes arrived(const RequestInput& input, size_t offset) const;
  Value allocate(const RequestInput& input);
  Value place(const RequestInput& input);
  size_t turn_of(int64_t run) const;

  const Request& request_;
  Bytes payload_;
  Pool& pool_;
  SharedMemory& shared_;
  std::vector<Value> values_;
  std::vector<Changing> changing_;
  int64_t loaded_run_ = -1;
  Guard guard_;
  Guard loaded_guard_;
};

}  // namespace kernelgate::host
