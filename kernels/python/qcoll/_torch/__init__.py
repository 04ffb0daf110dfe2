"""qcoll's plugins for torch.distributed and vLLM, which find them through entry points."""

import os


def register_vllm() -> None:
    """Installs the plugin only if QCOLL_VLLM=1, since vLLM always calls every installed plugin."""
    asked = os.environ.get("QCOLL_VLLM", "").strip()
    if asked not in ("", "0", "1"):
        raise ValueError(f"QCOLL_VLLM={asked}: it must be 0 or 1")
    if asked == "1":
        from . import vllm

        vllm.install()
