from huggingface_hub import HfApi, ModelInfo

from raydist.models.checkpoint import find_checkpoint


def test_a_checkpoint_without_safetensors_has_one_size_on_the_hub_and_in_a_folder(
    tmp_path, monkeypatch
):
    sizes = {"config.json": 2, "pytorch_model-1.bin": 400, "training_args.bin": 80}
    for name, size in sizes.items():
        (tmp_path / name).write_bytes(bytes(size))
    files = [{"rfilename": name, "size": size} for name, size in sizes.items()]
    monkeypatch.setattr(HfApi, "model_info", lambda *_, **__: ModelInfo(id="o/m", siblings=files))
    assert [find_checkpoint(name, None).parameters for name in ("o/m", str(tmp_path))] == [100, 100]
