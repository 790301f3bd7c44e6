"""Every parser, by name."""

from tests.fuzz.targets import bayes, evolution, fuzzy, stored

TARGETS = bayes.TARGETS | fuzzy.TARGETS | evolution.TARGETS | stored.TARGETS
