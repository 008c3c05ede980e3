"""Small supports that know nothing of regression: messages, limits, threads, kernels, files."""
