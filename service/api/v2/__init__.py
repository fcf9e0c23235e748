"""The Open Inference Protocol (KServe v2) over REST, with Triton's binary tensors."""
