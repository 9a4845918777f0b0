# What the ONNX importer is tested with. onnx sets the version of Python, which sets that of NumPy.
name: onnx
channels: [conda-forge]
dependencies:
  - python=3.11
  - numpy=2.4
  - onnx=1.22.0
