import shutil

import pandas as pd
import pytest


@pytest.fixture
def london(shared):
    """London's true labels, with absolute paths."""
    folder = shared / "data/london"
    labels = pd.read_csv(folder / "labels.csv", dtype={"subject": str})
    return labels.assign(image=[str(folder / image) for image in labels["image"]])


@pytest.fixture
def unlabelled(london, tmp_path, monkeypatch):
    """faces.csv in the working folder: eight portraits, under names that give their group away."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    rows = london.groupby("gender").head(4).reset_index(drop=True)
    names = [f"photos/{gender}-{subject}.jpg" for gender, subject in zip(rows["gender"], rows["subject"], strict=True)]
    for name, image in zip(names, rows["image"], strict=True):
        shutil.copy(image, name)
    rows["image"] = names
    rows[["image", "subject", "gender"]].to_csv("faces.csv", index=False)
    return rows
