# conda-forge's newest builds of the C++ libraries, unpinned on purpose: scripts/test --current.
name: current
channels: [conda-forge]
dependencies:
  - eigen>=5
  - onednn=*=omp*
  - libhwy
  - cli11
  - nlohmann_json
  - dlpack
  - gtest
  - gmock
  - benchmark
  - mpfr
