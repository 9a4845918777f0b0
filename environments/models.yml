# What the tests of whole models export: real architectures, and Magika's trained model. PyTorch is
# the release whose exporter works with conda-forge's latest onnxscript, and sets onnx and torchvision.
name: models
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pytorch-cpu=2.10.0
  - torchvision=0.25.0=cpu*
  - transformers=5.17.0
  - onnx=1.21.0
  - onnxscript=0.5.6
  - magika=1.0.3
