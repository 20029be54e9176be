"""Train the judge of each eye's state and of the gaze. The eye net stays as it is, so its pupils do too.

On real faces the eye net's own first opinion smooths the noisy labels, and stands in where there are none.
"""

from types import SimpleNamespace

import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.method import Default
from training.arguments import training_arguments
from training.eye_labels import direction_logits
from training.eye_networks import EyeNet
from training.judge_data import JudgeData
from training.loop import Losses, restore, schedule_of, starting_point, train
from training.pack import RACES
from training.reader_data import ReaderData, load_samples
from training.reader_networks import OFFSET_PER_DEGREE, HeadNet, Judge, Judgement
from training.sampling import DEVICE, WorstGroups, normal
from training.train_eyes import CENTER_DISTANCE as FIRST_CENTER_DISTANCE

TEMPERATURE = 2.0
UNLIKE_LOGITS = 5.0  # two eyes whose own logits are this far apart are in different states
CENTER_DISTANCE = Default.defaults.center_distance
CENTER_DEGREES = (12.0, 6.5)  # sideways and up: in a straight head, a smaller turn of the eyes is named center
STRAIGHT_SPREAD = (4.0, 8.0)  # of the yaw and pitch of the heads that count as straight
WEIGHTS = {"taught state": 8, "taught direction": 4, "state": 3, "gaze": 0.3, "direction": 3, "proportion": 2.5}


def first_opinion(eye_net: EyeNet, summaries: Tensor) -> tuple[Tensor, Tensor]:
    """Each eye's chances of the states, and the face's of GAZES. An eye's own opinion is that of it beside itself."""
    of_face, offset = eye_net.opinion(summaries)
    own = eye_net.opinion(summaries.flatten(0, 1)[:, None].expand(-1, 2, -1))[0].unflatten(0, (-1, 2))
    unlike = ((own[:, :1] - own[:, 1:]).abs() / UNLIKE_LOGITS).clamp(max=1)
    shut = torch.lerp(of_face[:, None], own, unlike).sigmoid()
    states = torch.cat([(1 - shut.sum(2, True)).clamp(min=1e-3), shut], 2) + 1e-5
    return states, direction_logits(offset, FIRST_CENTER_DISTANCE).softmax(1)


def taught_losses(seen: Judgement, face: SimpleNamespace, eye_net: EyeNet) -> Losses:
    states, gazes = first_opinion(eye_net, face.summary)
    is_taught = face.is_real & ((face.states[:, 0] - face.states[:, 1]).abs().amax(1) <= 0.3)
    softened = (seen.state_logits / TEMPERATURE).log_softmax(2), (states.log() / TEMPERATURE).softmax(2)
    directions = direction_logits(seen.offset, CENTER_DISTANCE).log_softmax(1)
    can_be_named = is_taught * states[..., 0].amin(1) * (face.head[:, 0].abs() < 38)
    count = is_taught.sum() + 1
    return {
        "taught state": (F.kl_div(*softened, reduction="none").sum(2).mean(1) * is_taught).sum() / count,
        "taught direction": (F.kl_div(directions, gazes, reduction="none").sum(1) * can_be_named).sum() / count,
    }


def label_losses(seen: Judgement, face: SimpleNamespace, worst: WorstGroups) -> Losses:
    def degrees_off(angles: Tensor, wanted: Tensor) -> Tensor:
        return F.smooth_l1_loss(angles, wanted.expand_as(angles), reduction="none", beta=3).sum(-1)

    gaze = torch.view_as_real(face.gaze)
    states = (-(seen.state_logits.log_softmax(2) * face.states).sum(2) * face.state_weights).mean(1) * face.is_pure
    each_eye = (degrees_off(seen.own_gazes, gaze[:, None]) * face.states[..., 0]).mean(1)
    gazes = (degrees_off(seen.likeliest_gaze, gaze) + 0.2 * each_eye) * face.gaze_weight * face.is_pure
    by_race = worst.weights(face.race.long(), states + 0.1 * gazes)
    directions = direction_logits(seen.offset, CENTER_DISTANCE).log_softmax(1)
    return {
        "state": (states * by_race).mean(),
        "gaze": (gazes * by_race).mean(),
        "direction": -((directions * face.gaze_votes.square()).sum(1) * face.is_pure).mean(),
    }


def proportion_loss(model: Judge, count: int) -> Tensor:
    """In a straight head, offsets stay in proportion to the degrees, and a slight glance gets its direction."""
    turn = torch.randn(count, 2, device=DEVICE) * 12
    head = torch.stack([normal(count, spread) for spread in STRAIGHT_SPREAD], 1)
    offset, in_centers = model.offset(turn, head), torch.stack([turn[:, i] / CENTER_DEGREES[i] for i in (0, 1)], 1)
    named = direction_logits(in_centers * CENTER_DISTANCE, CENTER_DISTANCE).softmax(1)
    in_proportion = F.mse_loss(offset, turn * OFFSET_PER_DEGREE)
    return F.cross_entropy(direction_logits(offset, CENTER_DISTANCE), named) + 40 * in_proportion


def judge_losses(model: Judge, data: JudgeData, eye_net: EyeNet, worst: WorstGroups, batch: int) -> Losses:
    eyes, face = data.draw(batch)
    seen = model(eyes, face.head)
    losses = taught_losses(seen, face, eye_net) | label_losses(seen, face, worst)
    return {
        name: WEIGHTS[name] * loss for name, loss in (losses | {"proportion": proportion_loss(model, batch)}).items()
    }


def main() -> None:
    parser = training_arguments(__doc__, steps=12_000, batch=256, rate=0.008)
    parser.add_argument("--views", type=int, default=400_000, help="each takes 15 kB of memory")
    args = parser.parse_args()

    torch.manual_seed(0)
    eye_net, worst = restore(EyeNet(), "eyes", args.work).requires_grad_(False), WorstGroups(len(RACES))
    data = JudgeData(ReaderData(load_samples(args.work)), eye_net, restore(HeadNet(), "head", args.work), args.views)
    model, checkpoint = starting_point(Judge(), "judge", args), args.work / "judge.safetensors"
    train(model, lambda: judge_losses(model, data, eye_net, worst, args.batch), checkpoint, schedule_of(args))


if __name__ == "__main__":
    main()
