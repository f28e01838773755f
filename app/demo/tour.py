"""A first model, trained through the API on news briefs that a language model wrote and labelled for this project."""

import json
import shlex
from importlib.resources import files

import httpx

from app.settings import Settings
from core.manifest import PRODUCT_VERSION

NUM_TOPICS = 6
_ARTICLE = {"text": "The central bank raised interest rates again as inflation stayed high."}


def load_briefs() -> list[dict[str, object]]:
    return [json.loads(line) for line in (files("app.demo") / "briefs.jsonl").read_bytes().splitlines()]


def show_demo(url: str, settings: Settings) -> None:
    key = settings.api_key and settings.api_key.get_secret_value()
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    request = {"name": "Demo", "documents": load_briefs(), "num_topics": NUM_TOPICS}
    with httpx.Client(base_url=url, headers=headers, timeout=90, trust_env=False) as client:
        # The idempotency key lets a second run find the first one's model.
        reply = client.post("/models", json=request, headers={"Idempotency-Key": f"demo-{PRODUCT_VERSION}"})
        path = reply.raise_for_status().headers["Location"]
        while (model := client.get(path, params={"wait": 60}).json())["status"] in ("queued", "running"):
            pass
        topics = client.get(f"{path}/topics", params={"top_n": 8}).raise_for_status().json()["items"]

    authorization = ' -H "Authorization: Bearer $TOPICDESK_API_KEY"' if key else ""
    body = f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(_ARTICLE))}"
    lines = [
        f"\n{len(topics)} topics in {model['num_documents']} news briefs:\n",
        *(f"  {t['id']}  {t['share']:4.0%}  {', '.join(word['word'] for word in t['words'])}" for t in topics),
        "\nTry it on a new article:\n",
        f"  curl {url}{path}/infer{authorization} {body}",
        f"\nEvery route is at {url}/docs. Ctrl-C stops the service.",
    ]
    print("\n".join(lines), flush=True)
