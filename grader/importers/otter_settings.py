"""The settings of `otter_config.json` that affect a score."""

from typing import Any

from ..model.bundle import Manifest


def apply_otter_settings(manifest: Manifest, config: dict[str, Any]) -> None:
    """Copy the seed, the rescaled maximum and the threshold from `config` to `manifest`."""
    if isinstance(config.get("seed"), int):
        manifest.cell_seed = config.get("seed_variable"), config["seed"]
    if isinstance(config.get("points_possible"), (int, float)):
        manifest.points_possible = float(config["points_possible"])
    if isinstance(config.get("score_threshold"), (int, float)):
        manifest.score_threshold = float(config["score_threshold"])
