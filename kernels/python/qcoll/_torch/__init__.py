"""qcoll under torch.distributed and vLLM, which find it through entry points."""

import os


def register_vllm() -> None:
    """vLLM calls every installed plugin, on any device, so this one does nothing unless asked."""
    asked = os.environ.get("QCOLL_VLLM", "").strip()
    if asked not in ("", "0", "1"):
        raise ValueError(f"QCOLL_VLLM={asked}: it must be 0 or 1")
    if asked == "1":
        from . import vllm

        vllm.install()
