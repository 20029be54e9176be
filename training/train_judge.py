"""Train the judge of eye state and gaze on the eye net's stored features. New labels need only this step."""

import torch
from torch import Tensor
from torch.nn import functional as F

from training import sampling as draw
from training.arguments import training_arguments
from training.eye_labels import direction_logits
from training.eye_networks import OFFSET_PER_DEGREE, Judge
from training.judge_data import CENTER_DISTANCE, JudgeData, with_hidden
from training.loop import Losses, starting_point, train
from training.pack import RACES
from training.sampling import DEVICE, Lottery, WorstGroups

VOTE_WEIGHT, PROPORTION_WEIGHT = 1.0, 0.5
FIRST_OPINION_SHARE = 0.35  # of a state's target: the eye net learnt from a larger one, and smooths the labels' noise


def proportion_loss(model: Judge, count: int) -> Tensor:
    """In a straight head, offsets stay in proportion to the degrees, and a glance of 10° gets its direction."""
    turn, head = torch.randn(count, 2, device=DEVICE) * 12, torch.randn(count, 2, device=DEVICE) * 3
    offset, plain = model.offset(turn, head), turn * OFFSET_PER_DEGREE
    named = direction_logits(plain, CENTER_DISTANCE).softmax(1)
    return F.cross_entropy(direction_logits(offset, CENTER_DISTANCE), named) + 40 * F.mse_loss(offset, plain)


def judge_losses(model: Judge, data: JudgeData, any_view: Lottery, worst: WorstGroups, batch: int) -> Losses:
    view = any_view.draw(batch)
    sample, astray = data.views["sample"][view], data.views["astray"][view]
    in_crop = torch.polar(torch.ones_like(view, dtype=torch.float32), -data.views["roll"][view])
    # About as far off as the head net is.
    head = data.heads[sample] * in_crop + torch.complex(draw.normal(batch, 2.2), draw.normal(batch, 3.5))
    cells, summary, first = (data.views[name][view].float() for name in ("cells", "summary", "first_state"))
    judged = model(cells, summary, first, torch.view_as_real(head))

    states = with_hidden(data.states[sample], astray)
    opinion = torch.cat([(1 - first.sum(1, True)).clamp(min=0), first], 1)[:, None]
    is_even = (states[:, 0] == states[:, 1]).all(1)
    states = torch.lerp(states, opinion, FIRST_OPINION_SHARE * (is_even & (sample < data.real_count))[:, None, None])
    state_losses = (-(judged.own_logits.log_softmax(2) * states).sum(2) * data.state_weights[sample]).mean(1)
    gaze, weights = torch.view_as_real(data.gazes[sample] * in_crop), data.gaze_weights[sample] * ~astray.any(1)
    errors = F.smooth_l1_loss(judged.gaze_angles, gaze, reduction="none", beta=4).sum(1) * weights
    own_errors = F.smooth_l1_loss(judged.own_gaze_angles, gaze[:, None].expand(-1, 2, -1), reduction="none", beta=4)
    votes = data.votes[sample] * ~astray.any(1, True)
    by_race = worst.weights(data.races[sample], state_losses + 0.1 * errors)
    return {
        "state": 4 * (state_losses * by_race).mean(),
        "degrees": 0.2 * (errors * by_race).mean(),
        "each eye": 0.05 * (own_errors.sum(2) * states[..., 0] * weights[:, None]).mean(),
        "proportion": PROPORTION_WEIGHT * proportion_loss(model, batch),
        "direction": -VOTE_WEIGHT
        * (direction_logits(judged.offset, CENTER_DISTANCE).log_softmax(1) * votes).sum(1).mean(),
    }


def main() -> None:
    args = training_arguments(__doc__, steps=4_000, batch=256, rate=0.02).parse_args()

    data, model, worst = JudgeData(args.work), starting_point(Judge(), "judge", args), WorstGroups(len(RACES))
    any_view = Lottery(~data.held_out[data.views["sample"].cpu().numpy()])
    checkpoint = args.work / "judge.safetensors"
    train(model, lambda: judge_losses(model, data, any_view, worst, args.batch), checkpoint, args.steps, args.rate)


if __name__ == "__main__":
    main()
