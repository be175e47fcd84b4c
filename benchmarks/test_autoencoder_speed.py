"""One seed's training in float32 on one AVX2 core, beside another checkout of this project.

git worktree add /tmp/earlier 86ea69f
CLUSTERBENCH_EARLIER=/tmp/earlier pytest benchmarks/test_autoencoder_speed.py -k quick
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ONE_AVX2_CORE = {
    "OMP_NUM_THREADS": "1",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
TRAINING = """
import sys, time, torch, clusterbench
torch.cpu._is_avx512_bf16_supported = lambda: False
dataset, spec, budget = sys.argv[1:]
data = clusterbench.load_dataset(dataset)
images = data.images if data.is_test is None else data.images[~data.is_test]
encoder = clusterbench.make_encoder(spec, budget, random_state=7, device="cpu")
started = time.process_time()
encoder.fit_transform(images)
print(time.process_time() - started)
"""


def processor_seconds(tree, *arguments):
    path = os.pathsep.join([str(tree), str(Path(tree, "plugins"))])
    environment = {**os.environ, **ONE_AVX2_CORE, "PYTHONPATH": path}
    command = [sys.executable, "-P", "-c", TRAINING, *arguments]
    return float(subprocess.check_output(command, env=environment))


@pytest.mark.skipif("CLUSTERBENCH_EARLIER" not in os.environ, reason="needs another checkout")
@pytest.mark.usefixtures("load")
@pytest.mark.parametrize("budget", ["quick", "standard"])
@pytest.mark.parametrize(
    ("dataset", "spec", "target"),
    [("mnist", "bae", 2), ("cifar10", "bae", 2), ("caltech10", "multi-ae", 4)],
)
def test_training(race, dataset, spec, target, budget):
    """`bae` trains a `cae` and an `aae` on its way, so it stands for all three."""
    ours = race.ours(lambda: processor_seconds(Path(__file__).parents[1], dataset, spec, budget), 1)
    race.seconds = ours  # without the time to start and to load the images
    theirs = processor_seconds(os.environ["CLUSTERBENCH_EARLIER"], dataset, spec, budget)
    race.record(f"`{spec}`, {dataset}, {budget}", "the earlier checkout", theirs, target)
