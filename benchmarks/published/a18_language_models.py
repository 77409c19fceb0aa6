"""What pretraining does on a language of known entropy. The sources give no settings."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from solutions.language_models import (
    Language,
    fit_power_law,
    generate,
    greedy,
    linear_probe,
    next_token_batch,
    with_temperature,
)
from solutions.pretraining import TinyModel, train_causal, train_masked

from . import Figure

LANGUAGE = Language()
CORPUS = LANGUAGE.text(100_000, np.random.default_rng(0))
_UNSEEN = LANGUAGE.text(20_000, np.random.default_rng(1))
WINDOWS, FOLLOWING = map(torch.tensor, next_token_batch(_UNSEEN, 1000, 8, np.random.default_rng(2)))


def pretrained(objective: str, steps: int, width: int = 32, text: np.ndarray = CORPUS) -> TinyModel:
    """The objective is "causal", "masked", or "leaky": the next token, with no causal mask."""
    torch.manual_seed(0)
    model = TinyModel(48, 8, width, 1, causal=objective == "causal")
    options: dict = {"steps": steps, "batch_size": 64, "length": 8, "rate": 0.01, "device": "cpu"}
    if objective == "masked":
        train_masked(model, text, share=0.25, mask_id=48, rng=np.random.default_rng(3), **options)
    else:
        train_causal(model, text, rng=np.random.default_rng(3), **options)
    return model.requires_grad_(False)


def unseen_loss(model: TinyModel) -> float:
    """At the places that have two tokens of context."""
    return nn.functional.cross_entropy(model(WINDOWS)[:, 1:].mT, FOLLOWING[:, 1:]).item()


def scaling_curve(language: Language, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Four models' numbers of parameters, and their expected losses above the entropy."""
    rng = np.random.default_rng(5)
    text, exam = language.text(200_000, rng), torch.tensor(language.text(8000, rng)).view(-1, 8)
    truth = torch.tensor(language.table)[exam[:, :-1], exam[:, 1:]]
    sizes, gaps = [], []
    for width in (4, 8, 16, 32):
        model = pretrained("causal", steps, width, text)
        log_p = model(exam)[:, 1:].log_softmax(dim=-1)
        gaps.append((torch.xlogy(truth, truth) - truth * log_p).sum(dim=-1).mean().item())
        sizes.append(sum(parameter.numel() for parameter in model.parameters()))
    return np.array(sizes), np.array(gaps)


def greedy_period(model: TinyModel) -> int | None:
    """The period of the last 40 of 80 greedy tokens, if it is 20 or less."""

    def predict(window: list[int]) -> np.ndarray:
        return greedy(with_temperature(model(torch.tensor([window]))[0, -1].numpy(), 1))

    tail = generate(predict, [0, 10], 80, 8, np.random.default_rng(0))[-40:]
    return next((period for period in range(1, 21) if tail[period:] == tail[:-period]), None)


def probe_accuracy(model: TinyModel, budget: int) -> float:
    """On the fifth word's part of speech, over ten draws. A masked model is not shown the word."""
    shown = WINDOWS if model.causal else WINDOWS.index_fill(1, torch.tensor([4]), 48)
    features = model.features(shown)[:, 4].double().numpy()
    labels, rng, scores = LANGUAGE.kinds[WINDOWS[:, 4].numpy()], np.random.default_rng(4), []
    for _ in range(10):
        chosen = rng.choice(500, budget, replace=False)
        W, b = linear_probe(features[chosen], labels[chosen], 6, 1.0)
        scores.append(np.mean((features[500:] @ W + b).argmax(axis=1) == labels[500:]))
    return float(np.mean(scores))


def figures() -> Iterator[Figure]:
    def row(result: str, ours: str) -> Figure:
        return Figure(f"{result} (*Why Machines Learn*, Pirim)", "qualitative", ours)

    causal, leaky = pretrained("causal", 1000), pretrained("leaky", 300)
    ours = f"{unseen_loss(causal):.2f} nats; the entropy is {LANGUAGE.entropy:.2f}"
    yield row("Next-token loss nears the entropy", ours)
    yield row("Only a leak goes far below it", f"{unseen_loss(leaky):.2f} with no causal mask")
    yield row("Greedy text loops", f"Period {greedy_period(causal)}")
    for objective, model in [("causal", causal), ("masked", pretrained("masked", 1000))]:
        after, before = probe_accuracy(model, 20), probe_accuracy(pretrained(objective, 0), 20)
        result = f"{objective.capitalize()} pretraining helps a probe with 20 labels"
        yield row(result, f"Accuracy {after:.2f}; untrained {before:.2f}")
    sizes, gaps = scaling_curve(Language(quirks=1.5), 1000)
    listed = ", ".join(f"{gap:.2f}" for gap in gaps)
    ours = f"{listed} above the entropy; exponent {fit_power_law(sizes, gaps, 0)[1]:.2f}"
    yield row("Loss falls with size: widths 4 to 32, 1,000 CPU steps", ours)
