"""Pick the best photo of a burst: the one in which most people look at the camera with open eyes.

python examples/best_shot.py burst/
"""

import sys

import fairgaze


def main(*photos: str) -> None:
    table = fairgaze.detect(photos).to_pandas()
    is_open = (table["left_eye_state"] != "closed") & (table["right_eye_state"] != "closed") & (table["eyes"] == "open")
    counts = table.assign(
        looking=is_open & (table["eye_contact"] == "yes"), open=is_open, faces=table["face"].notna()
    ).groupby("image", sort=False)[["looking", "open", "faces"]]
    ranking = counts.sum().sort_values(["looking", "open", "faces"], ascending=False)
    print(ranking.to_string())
    print("Best:", ranking.index[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
