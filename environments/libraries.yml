# The libraries behind the numpy and torch adapters, and what the tests of Python code need.
name: libraries
channels: [conda-forge]
dependencies:
  - python=3.13
  - numpy=2.5.4
  - ml_dtypes=0.5.4
  - pytorch-cpu=2.14.1
  - mpmath=1.4.1
  # For the tests alone.
  - gguf=0.17.1
  - pytest=9.1.1
  - pip=26.2.1
  - scikit-build-core=1.1.1
