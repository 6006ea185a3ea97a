"""Whisper's encoder and the first step of its decoder (Radford et al., 2022).

`network` has the computation, written once. ONNX Runtime runs it on the CPU (`onnx_graph` and
`onnx_runner`), and PyTorch on other devices (`torch_runner`).
"""
