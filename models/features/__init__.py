"""A feature turns one input into terms of a linear model. `base.Feature` is the interface."""

from typing import TypeAlias

from models.features.category import Category
from models.features.date import Date
from models.features.number import Number
from models.features.text import Text

AnyFeature: TypeAlias = Number | Category | Date | Text
"""These are the features that a model can store. Each is known there by its `type`."""
