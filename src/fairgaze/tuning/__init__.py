"""Tunes the thresholds of any cascade of stages for accuracy and fairness."""

from fairgaze.tuning.cascade import PASS, Cascade, Stage
from fairgaze.tuning.fitting import Fit, tune_cascade
from fairgaze.tuning.objectives import BalancedLoss, StageLoss
from fairgaze.tuning.problem import Parameter

__all__ = ["PASS", "BalancedLoss", "Cascade", "Fit", "Parameter", "Stage", "StageLoss", "tune_cascade"]
