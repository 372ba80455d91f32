"""The yardstick for requests a second: a FastAPI route that parses the body of /predict and does nothing."""

from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()


class Question(BaseModel):
    text: str


@app.post("/predict")
async def predict(question: Question) -> dict[str, str]:
    return {}
