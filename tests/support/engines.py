"""SmolLM2-135M behind each real engine."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

import pytest

from raydist.models.engine import engine_class
from raydist.models.model import resolve
from raydist.models.spec import parse_model
from tests.support.command import until

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[2]
LLAMA_SERVER = shutil.which("llama-server", path=f"{ROOT}/.venv-servers/bin:{os.environ['PATH']}")
VLLM_ON_A_CPU = {
    "VLLM_TARGET_DEVICE": "cpu",
    "TRITON_INTERPRET": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": str(ROOT),
}
VLLM_ARGUMENTS = {
    "enforce_eager": True,
    "max_model_len": 256,
    "max_num_seqs": 4,
    "max_num_batched_tokens": 64,  # So that prompts are filled in by parts.
    "kv_cache_memory_bytes": 2**28,
    "worker_cls": "tests.vllm.cpu_worker.Worker",
    "compilation_config": {"custom_ops": ["none"]},
}
VLLM = {"name": f"vllm:{SMOL}", "dtype": "float32", "engine_args": json.dumps(VLLM_ARGUMENTS)}
needs_vllm = pytest.mark.skipif(not find_spec("vllm"), reason="run `make test-vllm`")


@contextmanager
def running(kind, folder, name=SMOL, **keys):
    """A function from requests to outcomes. A local engine takes another model's `name`."""
    with ExitStack() as stack:
        loop = stack.enter_context(asyncio.Runner())
        spec = (VLLM if kind == "vllm" else {}) | {"name": f"{kind}:{name}"} | keys
        if kind == "vllm":
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            for variable, value in VLLM_ON_A_CPU.items():
                patch.setenv(variable, value)
        elif kind == "openai":
            url = f"{stack.enter_context(_llama_server(folder))}/v1"
            spec |= {"name": "openai:smol", "base_url": url}
        model = resolve(parse_model(spec), kind)
        engine = engine_class(model.spec)(model)
        stack.callback(lambda: loop.run(engine.close()))
        yield lambda *arguments: loop.run(engine.generate(*arguments))


@contextmanager
def _llama_server(folder):
    if not LLAMA_SERVER:
        pytest.skip("needs llama-server: run `make servers`, or put it on the PATH")
    _save_gguf(weights := folder / "smol.gguf")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--alias smol --host 127.0.0.1 --port {port} -c 512 -np 1 -t 1 --offline --no-webui"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen([LLAMA_SERVER, "-m", weights, *options.split()], **quiet)

    def is_up():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
            return True
        return False

    try:
        until(is_up)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def _save_gguf(path):
    import gguf
    from safetensors.torch import load_file

    source = Path(resolve(parse_model(SMOL), "smol").checkpoint.folder())
    config, tokenizer = (
        json.loads((source / f"{n}.json").read_text()) for n in ("config", "tokenizer")
    )
    file = gguf.GGUFWriter(path, "llama")
    for setter, key in {
        file.add_block_count: "num_hidden_layers",
        file.add_context_length: "max_position_embeddings",
        file.add_embedding_length: "hidden_size",
        file.add_feed_forward_length: "intermediate_size",
        file.add_head_count: "num_attention_heads",
        file.add_head_count_kv: "num_key_value_heads",
        file.add_rope_freq_base: "rope_theta",
        file.add_layer_norm_rms_eps: "rms_norm_eps",
    }.items():
        setter(config[key])
    vocab, special = (
        tokenizer["model"]["vocab"],
        {token["id"] for token in tokenizer["added_tokens"]},
    )
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(sorted(vocab, key=vocab.get))
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    file.add_token_types([int(kinds[id in special]) for id in range(len(vocab))])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(file)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weight in load_file(source / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves.
            weight = (
                weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            )
        array = (weight.half() if weight.ndim == 2 else weight.float()).numpy()
        file.add_tensor(names.get_name(name, try_suffixes=(".weight",)), array)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
