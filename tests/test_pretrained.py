"""`pretrained` against transformers' own processors and networks."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torch.nn import functional as F

import clusterbench
from clusterbench import InputError, make_encoder
from clusterbench_plugins.encoders.pretrained import Pretrained
from clusterbench_plugins.vision.dinov2 import Dinov2
from clusterbench_plugins.vision.families import FAMILIES
from clusterbench_plugins.vision.int8 import Int8Linear, has_int8

transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")
safetensors = pytest.importorskip("safetensors.torch")

PHOTOS = np.stack(load_sample_images().images)  # two, of 427 x 640
SMALL = np.ascontiguousarray(PHOTOS[:, ::8, ::9])
LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
VIT = {**LAYERS, "intermediate_size": 24, "image_size": 32, "patch_size": 8}
MAE = {**VIT, "decoder_hidden_size": 16, "decoder_num_hidden_layers": 1}
TOWERS = {"vision_config": VIT, "text_config": {**LAYERS, "vocab_size": 9, "intermediate_size": 8}}
SWIN = {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [1, 2], "window_size": 4}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
CONVNEXT = {**STAGES, "num_stages": 2}

SQUARE = {"size": {"height": 32, "width": 32}}
PROCESSORS = {
    "Bit": {"size": {"shortest_edge": 37}, "crop_size": SQUARE["size"]},
    "CLIP": {"size": {"shortest_edge": 32}, "crop_size": SQUARE["size"]},
    "ConvNext": {"size": {"shortest_edge": 32}, "crop_pct": 0.8},
    "Siglip": SQUARE,
    "ViT": {**SQUARE, "image_mean": [0.3, 0.4, 0.5]},
}


def pooled(model, pixels):
    return (model.base_model if hasattr(model, "classifier") else model)(
        pixels
    ).pooler_output.flatten(1)


def class_token(model, pixels):
    model.config.mask_ratio = 0.0
    return model.base_model(pixels).last_hidden_state[:, 0]


def image_embeds(model, pixels):
    text = {"input_ids": torch.ones(1, 3, dtype=int)} if hasattr(model, "text_model") else {}
    return model(pixel_values=pixels, **text).image_embeds


MODELS = {  # the class that saves the checkpoint: its settings, its processor, its embedding
    "Dinov2Model": ({**VIT, "image_size": 56}, "Bit", pooled),
    "Dinov2ForImageClassification": ({**VIT, "use_swiglu_ffn": True}, "Bit", pooled),
    "Dinov2WithRegistersModel": (VIT, "Bit", pooled),
    "DINOv3ViTModel": ({**VIT, "num_register_tokens": 2}, "ViT", pooled),
    "DINOv3ConvNextModel": (STAGES, "ViT", pooled),
    "ViTModel": (VIT, "ViT", class_token),
    "ViTForImageClassification": (VIT, "ViT", class_token),
    "ViTMAEForPreTraining": (MAE, "ViT", class_token),
    "CLIPModel": ({**TOWERS, "projection_dim": 12}, "CLIP", image_embeds),
    "CLIPVisionModelWithProjection": ({**VIT, "projection_dim": 12}, "CLIP", image_embeds),
    "CLIPVisionModel": (VIT, "CLIP", pooled),
    "SiglipModel": (TOWERS, "Siglip", image_embeds),
    "SiglipVisionModel": (VIT, "Siglip", pooled),
    "SwinForImageClassification": (SWIN, "ViT", pooled),
    "Swinv2Model": (SWIN, "ViT", pooled),
    "ConvNextForImageClassification": (CONVNEXT, "ConvNext", pooled),
    "ConvNextV2Model": (CONVNEXT, "ConvNext", pooled),
    "ResNetForImageClassification": ({**STAGES, "embedding_size": 8}, "ConvNext", pooled),
}


def processor_class(kind):
    """The one that needs no torchvision."""
    name = f"{kind}ImageProcessor"
    return getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)


def save(folder, name="Dinov2Model"):
    """Saves a tiny model, and returns the library's way from images to their embeddings."""
    settings, kind, embed = MODELS[name]
    torch.manual_seed(0)
    network = getattr(transformers, name)
    model = network(network.config_class(**settings)).eval().requires_grad_(False)
    for weight in model.parameters():  # a fresh norm or layer scale would hide its own omission
        weight += 0.2 * torch.randn_like(weight)
    processor = processor_class(kind)(**PROCESSORS[kind])
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return lambda images, **options: F.normalize(embed(model, pixels(processor, images, **options)))


def pixels(processor, images, **options):
    pictures = [Image.fromarray(image.squeeze()).convert("RGB") for image in images]
    return processor(pictures, return_tensors="pt", **options).pixel_values


def encode(folder, images, **params):
    encoder = Pretrained(str(folder), precision="float32", device="cpu", **params)
    encoder.check()
    return encoder.fit_transform(images)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", MODELS)
def test_each_family_gives_the_librarys_embedding(tmp_path, name):
    library = save(tmp_path, name)
    encoder = Pretrained(str(tmp_path), precision="float32", device="cpu").fit(SMALL[:1])
    for images in (SMALL, SMALL.transpose(0, 2, 1, 3), SMALL[:, :20, :20, :1]):
        np.testing.assert_allclose(encoder.transform(images), library(images), atol=2e-5)
    np.testing.assert_allclose(encoder.transform(SMALL[1:]), library(SMALL)[1:], atol=2e-5)
    assert isinstance(encoder._network[2], Dinov2) == (name == "Dinov2Model")
    assert not np.allclose(encode(tmp_path, SMALL, size=64), library(SMALL), atol=1e-4)


def test_no_family_goes_untested():
    tested = {getattr(transformers, name).config_class.model_type for name in MODELS}
    assert set(FAMILIES) - tested == {"timm_wrapper"}  # it has a test of its own


@pytest.mark.parametrize(
    ("name", "settings"),
    [  # older and terser files, as published
        ("ViTModel", {"size": 32}),
        ("CLIPModel", {"size": 36, "crop_size": 32}),
        ("ResNetForImageClassification", {"size": 32, "resample": 3}),
        ("ConvNextV2Model", {"size": 384, "resample": 2, "do_normalize": False}),
        ("SiglipModel", {**SQUARE, "resample": 0, "rescale_factor": 0.01}),
    ],
)
def test_a_processors_own_defaults_fill_its_file(tmp_path, name, settings):
    save(tmp_path, name)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    expected = pixels(processor_class(MODELS[name][1]).from_pretrained(tmp_path), SMALL)
    ours = Pretrained(str(tmp_path))._preprocessing()
    np.testing.assert_allclose(ours(SMALL, torch.device("cpu")), expected, atol=1e-5)

    (tmp_path / "preprocessor_config.json").unlink()
    (tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": settings}))
    assert Pretrained(str(tmp_path))._preprocessing() == ours


def test_photos_take_the_photo_size_and_small_images_the_full_one(tmp_path):
    library, params = save(tmp_path), {"size": 64, "photo_size": 40, "crop": False}
    for images, side in ((SMALL, 40), (SMALL[:, :39, :39], 64)):
        expected = library(images, size={"height": side, "width": side}, do_center_crop=False)
        np.testing.assert_allclose(encode(tmp_path, images, **params), expected, atol=2e-5)
    plain, quick = Pretrained(str(tmp_path)), Pretrained(str(tmp_path), **params)
    assert (plain.image_size, plain.framing) == (37, "crop")
    assert (quick.image_size, quick.framing) == (40, "stretch")


needs_int8 = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs an x86 processor")


@needs_int8
def test_integer_products_are_exact_even_at_the_extremes():
    torch.manual_seed(0)
    weight = torch.randint(-64, 65, (6, 40)).float()
    weight[:, 0], weight[0], weight[1], weight[2] = 64, 64, -64, 0
    levels = torch.randint(256, (3, 5, 40)).float()
    levels[0], levels[..., 0], levels[..., 1] = 255, 0, 255
    x, bias = levels * torch.tensor([1, 1e-3, 50]).view(3, 1, 1) - 0.5, torch.randn(6)
    x[1, 0] = 7
    expected = F.linear(x.double(), weight.double(), bias.double()).float()
    torch.testing.assert_close(Int8Linear(weight, bias)(x), expected, rtol=1e-5, atol=1e-3)


@needs_int8
def test_reduced_precision_stays_close_whatever_the_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    library = save(tmp_path)
    encoder = Pretrained(str(tmp_path), precision="reduced", device="cpu").fit(SMALL)
    together = encoder.transform(SMALL)
    assert 1e-4 < np.abs(together - library(SMALL).numpy()).max() < 0.02
    np.testing.assert_allclose(encoder.transform(SMALL[1:]), together[1:], atol=2e-3)


@pytest.mark.parametrize(("name", "processor"), [("ViTModel", "AVX2"), ("Dinov2Model", "DEFAULT")])
def test_reduced_precision_is_float32_without_integers(tmp_path, monkeypatch, name, processor):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: processor)
    library = save(tmp_path, name)
    features = Pretrained(str(tmp_path), precision="reduced", device="cpu").fit_transform(SMALL)
    np.testing.assert_allclose(features, library(SMALL), atol=2e-5)


def edit_weights(folder, change):
    path = folder / "model.safetensors"
    weights = {name: weight.clone() for name, weight in safetensors.load_file(path).items()}
    safetensors.save_file(change(weights), path, {"format": "pt"})


FAULTS = {
    "architecture 'bert'": lambda at: edit_config(at, model_type="bert"),
    "no config.json": lambda at: (at / "config.json").unlink(),
    "cannot read .*preprocessor_config": lambda at: (at / "preprocessor_config.json").write_text("{"),
    "no safetensors": lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"),
    "did not load": lambda at: (at / "model.safetensors").write_bytes(b"cut short"),
    "lacks weights .* more": lambda at: edit_weights(
        at, lambda weights: {f"module.{name}": weights[name] for name in weights}
    ),
    "lacks weights .*: layernorm.bias$": lambda at: edit_weights(
        at, lambda weights: {n: w for n, w in weights.items() if not n.endswith("layernorm.bias")}
    ),
    "more layers": lambda at: edit_config(at, num_hidden_layers=1, out_features=None, out_indices=None),
    "another shape": lambda at: edit_config(at, hidden_size=32),
}  # fmt: skip


@pytest.mark.parametrize("name", ["Dinov2Model", "ViTForImageClassification"])
@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_checkpoint_is_refused_before_any_work(tmp_path, name, message):
    save(tmp_path, name)
    FAULTS[message](tmp_path)
    with pytest.raises(InputError, match=message):
        make_encoder("pretrained", model=str(tmp_path))


def test_a_side_that_the_network_cannot_take_is_refused(tmp_path):
    save(tmp_path)
    with pytest.raises(InputError, match="does not run on colour images of 4 px"):
        make_encoder("pretrained", model=str(tmp_path), photo_size=4)


def test_the_planned_commit_is_loaded_after_its_branch_has_moved(tmp_path, monkeypatch):
    first, second = save(tmp_path / "c1"), save(tmp_path / "c2", "ViTModel")
    branches = {"main": "c1"}
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download",
        lambda name, revision, **_: tmp_path / branches.get(revision, revision),
    )
    planned = Pretrained("some/model", precision="float32").fit(SMALL)
    saved, branches["main"] = pickle.dumps(planned), "c2"
    worker = Pretrained("some/model", precision="float32", **planned.pinned()).fit(SMALL)
    assert worker.outside_data == planned.outside_data == "some/model at revision c1"
    for encoder in (worker, pickle.loads(saved)):
        np.testing.assert_allclose(encoder.transform(SMALL), first(SMALL), atol=2e-5)
    np.testing.assert_allclose(encode("some/model", SMALL), second(SMALL), atol=2e-5)


def test_a_saved_encoder_holds_no_weights_and_notices_new_ones(tmp_path):
    save(tmp_path)
    saved = pickle.dumps(Pretrained(str(tmp_path)).fit(SMALL))
    assert len(saved) < 1000
    edit_weights(tmp_path, lambda weights: {name: -weights[name] for name in weights})
    with pytest.raises(InputError, match="have changed"):
        pickle.loads(saved).transform(SMALL)


def published(name):
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(name, allow_patterns=["*config.json", "model.safetensors"])
    except Exception as error:
        pytest.skip(f"needs {name} from Hugging Face: {type(error).__name__}")


@pytest.mark.parametrize(
    ("name", "kind"),
    [("facebook/dinov2-base", "Bit"), ("google/siglip-base-patch16-224", "Siglip")],
)
def test_published_weights(name, kind):
    folder, photo = published(name), PHOTOS[:1]
    model = transformers.AutoModel.from_pretrained(folder).requires_grad_(False)
    embed = image_embeds if kind == "Siglip" else pooled
    expected = embed(model, pixels(processor_class(kind).from_pretrained(folder), photo))
    ours = Pretrained(name, precision="float32", device="cpu").fit_transform(photo)
    np.testing.assert_allclose(ours, F.normalize(expected), atol=2e-5)


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit", "timm/resnet18.a1_in1k"])
def test_timm_models(tmp_path, architecture):
    timm = pytest.importorskip("timm", reason="needs timm, and so torchvision")
    if "/" in architecture:
        shutil.copytree(published(architecture), tmp_path, dirs_exist_ok=True)
        model = timm.create_model(f"local-dir:{tmp_path}", pretrained=True)
    else:
        model = timm.create_model(architecture)
        timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    batch = torch.stack([prepare(Image.fromarray(photo)) for photo in PHOTOS])
    expected = model.eval().forward_head(model.forward_features(batch), pre_logits=True).detach()
    np.testing.assert_allclose(encode(tmp_path, PHOTOS), F.normalize(expected), atol=2e-5)


def test_dinov3s_own_processor(tmp_path):
    pytest.importorskip("torchvision", reason="DINOv3's processor needs torchvision")
    save(tmp_path, "DINOv3ViTModel")
    processor = transformers.DINOv3ViTImageProcessorFast()
    processor.save_pretrained(tmp_path)
    ours = Pretrained(str(tmp_path))._preprocessing()(PHOTOS, torch.device("cpu"))
    # It resizes floats, where we round to whole levels of 255.
    np.testing.assert_allclose(ours, pixels(processor, PHOTOS), atol=1.1 / 255 / 0.224)


def test_a_run_on_photo_files_stays_close_to_the_library(tmp_path):
    library = save(tmp_path / "model")
    (tmp_path / "photos").mkdir()
    for number, photo in enumerate(PHOTOS):
        Image.fromarray(photo).save(tmp_path / f"photos/{number}.png")
    results = clusterbench.run(
        datasets=[tmp_path / "photos"],
        encoders=[f"pretrained[model={tmp_path / 'model'}]"],
        **{"n_clusters": 2, "seeds": 1, "out": tmp_path / "out", "debug": True},
    )
    features = results.features(results.runs[0])
    assert (features * library(PHOTOS).numpy()).sum(axis=1).min() > 0.999
