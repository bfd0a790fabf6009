"""The service that people write themselves: FastAPI around a scikit-learn pipeline."""

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel, create_model

pipeline = joblib.load("model.joblib")
Record = create_model("Record", **{f"x{at}": (float, ...) for at in range(pipeline.n_features_in_)})
app = FastAPI()


class Question(BaseModel):
    instances: list[Record]


class Answer(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


@app.post("/predict")
async def predict(question: Question) -> Answer:
    probabilities = pipeline.predict_proba(np.array([list(vars(row).values()) for row in question.instances]))
    return Answer(predictions=(probabilities[:, 1] >= 0.5).tolist(), probabilities=probabilities.tolist())
