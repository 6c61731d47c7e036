"""Time GaitBase beside OpenGait's modules, run eagerly, and compare their results.

    python benchmarks/gaitbase.py OPENGAIT_CHECKOUT

It embeds on the CPU with random weights, and also times training steps where there is a GPU.
OpenGait's modules need torchvision and einops.
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from types import ModuleType, SimpleNamespace

import numpy as np
import torch

from gaitpipe.neural import inference
from gaitpipe.neural.batches import FrameSampler
from gaitpipe.neural.opengait import read_opengait_checkpoint
from gaitpipe.neural.recipe import Architecture, Recipe
from gaitpipe.neural.training import Trainer

SUBJECT_COUNT = 74
WARM_UP_STEPS, TIMED_STEPS = 10, 50


def import_peer(checkout):
    """Import OpenGait's network and losses without its trainer, which needs a process group."""
    for name in "modeling", "modeling.backbones", "modeling.losses", "modeling.models":
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(Path(checkout, "opengait", *name.split(".")))]
    unused = dict.fromkeys(["clones", "is_list_or_tuple"])
    sys.modules["utils"] = SimpleNamespace(Odict=dict, ddp_all_gather=lambda x: x, **unused)
    sys.modules["modeling.base_model"] = SimpleNamespace(BaseModel=torch.nn.Module)
    torch.distributed.get_world_size = lambda: 1
    model = import_module("modeling.models.baseline").Baseline()
    model.get_backbone = lambda sizes: import_module("modeling.backbones.resnet").ResNet9(**sizes)
    sizes = Architecture()
    backbone = {"channels": sizes.channels, "layers": sizes.depths, "strides": sizes.strides}
    model.build_network(
        {
            "backbone_cfg": {"block": "BasicBlock", "maxpool": False, **backbone},
            "SeparateFCs": {"in_channels": 512, "out_channels": 256, "parts_num": 16},
            "SeparateBNNecks": {"class_num": SUBJECT_COUNT, "in_channels": 256, "parts_num": 16},
            "bin_num": [16],
        }
    )
    triplet_loss = import_module("modeling.losses.triplet").TripletLoss(0.2)
    return model, triplet_loss, import_module("modeling.losses.ce").CrossEntropyLoss()


def make_sequences(count):
    random = np.random.default_rng(0)
    return [random.integers(2, size=(80, 64, 44), dtype=np.uint8) * 255 for _ in range(count)]


def time_embedding(model):
    with TemporaryDirectory() as directory:
        torch.save({"model": model.state_dict()}, path := Path(directory, "checkpoint.pt"))
        encoder = inference.build_frozen_encoder(*read_opengait_checkpoint(path, (1, 2, 2, 1)))
    model.eval().to(device := encoder.projection.device)

    @torch.inference_mode()
    def embed_with_peer(frames):
        inputs = [torch.tensor(frames, device=device)[None] / 255], None, None, None, None
        return model(inputs)["inference_feat"]["embeddings"][0].numpy(force=True)

    seconds, differences = [], []
    for frames in make_sequences(7):
        start = time.perf_counter()
        expected = embed_with_peer(frames)
        middle = time.perf_counter()
        differences.append(abs(inference.embed_sequence(encoder, frames) - expected).max())
        seconds.append([middle - start, time.perf_counter() - middle])
    peer_rate, rate = 80 / np.median(seconds[1:], axis=0)
    print(
        f"Embedding on {device.type}: {rate:.0f} frames a second, OpenGait {peer_rate:.0f}: "
        f"{rate / peer_rate:.2f}×. The largest difference is {max(differences):.1g}."
    )


def time_training(model, triplet_loss, classification_loss):
    """OpenGait gets one batch that is already on the GPU; gaitpipe draws and augments its own."""
    recipe, subjects = Recipe(), np.repeat(np.arange(SUBJECT_COUNT), 20)
    with TemporaryFile() as scratch:
        sampler = FrameSampler(make_sequences(len(subjects)), subjects, scratch)
        rate = measure_step_rate(Trainer(Architecture(), recipe, sampler).run_step)
        frames, labels = sampler.draw_batch(recipe, np.random.default_rng(0))
    inputs = [torch.tensor(frames).cuda() / 255], torch.tensor(labels).cuda(), None, None, None
    optimiser = torch.optim.SGD(model.cuda().train().parameters(), 0.1, 0.9, weight_decay=5e-4)
    scaler = torch.amp.GradScaler()

    def run_peer_step(_):
        with torch.autocast("cuda"):
            features = model(inputs)["training_feat"]
        loss = triplet_loss(**features["triplet"])[0].mean()
        loss = loss + classification_loss(**features["softmax"])[0]
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()

    peer_rate = measure_step_rate(run_peer_step)
    print(
        f"Training on {torch.cuda.get_device_name()}: {rate:.1f} steps a second, "
        f"OpenGait {peer_rate:.1f}: {rate / peer_rate:.2f}×."
    )


def measure_step_rate(run_step):
    for step in range(WARM_UP_STEPS + TIMED_STEPS):
        if step == WARM_UP_STEPS:
            torch.cuda.synchronize()
            start = time.perf_counter()
        run_step(step)
    torch.cuda.synchronize()
    return TIMED_STEPS / (time.perf_counter() - start)


if __name__ == "__main__":
    peer = import_peer(sys.argv[1])
    time_embedding(peer[0])
    if torch.cuda.is_available():
        time_training(*peer)
