# Separate from libraries.yml, because jaxlib and PyTorch need different builds of Abseil.
name: jax
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - ml_dtypes=0.5.4
  - jax=0.10.2
  - jaxlib=0.10.2=cpu*
