# What the onnxruntime adapter needs. ONNX Runtime itself is in onnxruntime.no-deps.txt, and sets the
# version of Python, which sets that of onnx. The adapter uses onnx only to build graphs.
name: onnxruntime
channels: [conda-forge]
dependencies:
  - python=3.14
  - numpy=2.5.5
  - ml_dtypes=0.5.4
  - onnx=1.21.0
  - packaging
  - python-flatbuffers
