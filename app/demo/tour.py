"""A first model, trained through the API on news briefs that a language model wrote and labelled for this project."""

import json
import shlex
from importlib.resources import files

from topicdesk import Client
from topicdesk.replies import Model

NUM_TOPICS = 6
_NAME = "Demo"
_ARTICLE = {"text": "The central bank raised interest rates again as inflation stayed high."}


def load_briefs() -> list[dict[str, object]]:
    return [json.loads(line) for line in (files("app.demo") / "briefs.jsonl").read_bytes().splitlines()]


def show_demo(url: str, key: str | None) -> None:
    with Client(url, key) as client:
        model = _demo_model(client)
        path = f"/models/{model['id']}"
        topics = client.topics(model, top_n=8)
        trends = client.trends(model)
    moves = {topic["id"]: f"  ({topic['direction']})" for topic in trends["topics"] if topic["direction"] != "steady"}

    authorization = ' -H "Authorization: Bearer $TOPICDESK_API_KEY"' if key else ""
    body = f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(_ARTICLE))}"
    lines = [
        f"\n{len(topics)} topics in {model['num_documents']} news briefs:\n",
        *(
            f"  {t['id']}  {t['share']:4.0%}  {', '.join(word['word'] for word in t['words'])}{moves.get(t['id'], '')}"
            for t in topics
        ),
        "\nTry it on a new article:\n",
        f"  curl {url}{path}/infer{authorization} {body}",
        f"\nEvery route is at {url}/docs. Ctrl-C stops the service.",
        f"\nThe workbench: {url}/#{path}",
    ]
    print("\n".join(lines), flush=True)


def _demo_model(client: Client) -> Model:
    """That of an earlier run, if there is one."""
    briefs = load_briefs()
    for model in client.models():
        if (model["name"], model["status"], model["num_documents"]) == (_NAME, "ready", len(briefs)):
            return model
    return client.train(documents=briefs, num_topics=NUM_TOPICS, name=_NAME)
