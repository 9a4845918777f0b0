# Separate from libraries.yml, because TensorFlow and PyTorch need different builds of protobuf.
name: tensorflow
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - ml_dtypes=0.5.4
  - tensorflow-cpu=2.19.1
